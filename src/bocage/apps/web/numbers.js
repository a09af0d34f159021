// Reading the numbers that a user types.

const NUMERAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

// A number as the page writes them, or null. Where the comma is the decimal mark, "1.500" could be either.
export function typedNumber(typed, { decimal, thousands }) {
  const text = typed.replace(/\s/g, " ").replace("−", "-");
  const isGroupedBy = (marks) => new RegExp(`^[+-]?[1-9]\\d{0,2}([${marks}]\\d{3})+([${decimal}]\\d*)?$`).test(text);
  if (decimal !== "." && isGroupedBy(".")) return null;
  const bare = isGroupedBy(`${thousands} `) ? text.replaceAll(thousands, "").replaceAll(" ", "") : text;
  const numeral = bare.replace(decimal, ".");
  return NUMERAL.test(numeral) ? Number(numeral) : null;
}
