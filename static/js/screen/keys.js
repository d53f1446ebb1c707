// The key as the screen shows it, whatever the layout. Null for anything that belongs to the browser.
export function keyOf(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  if (event.isComposing || event.keyCode === 229) return null; // Safari ends the composition before its Enter
  if (event.key === "?" || event.key === "/") return event.key; // some layouts have them on a digit's key
  // By position: on AZERTY the digits need Shift, and the number pad may have Num Lock off.
  const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  if (digit) return digit;
  if (/^[a-z]$/i.test(event.key)) return event.key.toLowerCase();
  // A letter of another alphabet stands for the Latin one on the same key.
  return (/^\p{L}$/u.test(event.key) && event.code.match(/^Key([A-Z])$/)?.[1].toLowerCase()) || event.key;
}
