// The address follows the page: "#xor/LR" is the example "xor", with the node at the path "LR" chosen.

// `example` is undefined if the address names none of `examples`.
export function readAddress(examples) {
  const [name, path] = location.hash.slice(1).split("/");
  return { example: examples.find((one) => one === name), path: /^[LR]+$/.test(path ?? "") ? path : undefined };
}

// Only another example is a new entry for Back.
export function writeAddress(examples, example, path) {
  const hash = example || path ? `#${example}${path && `/${path}`}` : "";
  if (hash === location.hash) return;
  const isAnother = (readAddress(examples).example ?? example) !== example;
  history[isAnother ? "pushState" : "replaceState"](null, "", location.pathname + location.search + hash);
}
