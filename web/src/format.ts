/** Numbers as the page writes them. A dash stands for no value. */

const twoPlaces = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const wholeNumber = new Intl.NumberFormat("en");
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export const perplexity = (value?: number | null): string => (value == null ? "–" : twoPlaces.format(value));
export const count = (value: number): string => wholeNumber.format(value);
export const rough = (value: number): string => twoDigits.format(value);
export const k = (value: number): string => (value < 10 ? value.toPrecision(2) : "10");

export function percent(probability: number): string {
  const value = 100 * probability;
  if (value > 0 && value < 0.001) return "<0.001%";
  return `${value >= 1 ? value.toFixed(1) : rough(value)}%`;
}
