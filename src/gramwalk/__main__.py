from gramwalk.cli.main import main

main()
