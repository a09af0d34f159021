// Making elements. Markup only ever comes from Python, which has escaped the user's text in it.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function addSvg(parent, tag, attributes = {}, markup = "") {
  const element = setAttributes(document.createElementNS(SVG_NAMESPACE, tag), attributes);
  element.innerHTML = markup;
  return parent.appendChild(element);
}

export function addHtml(parent, tag, attributes = {}, text = "") {
  const element = setAttributes(document.createElement(tag), attributes);
  element.textContent = text;
  return parent.appendChild(element);
}

export function announce(target, type, detail) {
  target.dispatchEvent(new CustomEvent(type, { detail }));
}
