"""From text to ids (`corpus`), to count tables (`counting`), to probabilities (`smoothers`, `estimation`)."""
