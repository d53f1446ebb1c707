// From the last keydown to the end of the first frame that shows a new item. The state is in
// sessionStorage and the clock is absolute, so that both outlive a page load.
(selector) => {
  if (window !== top || location.protocol !== "http:") return;
  const store = sessionStorage, origin = performance.timeOrigin;
  const visible = (node) => node.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  addEventListener("keydown", (event) => { store.benchKey = origin + event.timeStamp; }, true);
  (function frame() {
    const item = [...document.querySelectorAll(selector)].find(visible)?.textContent.match(/ITEM-\d+/)?.[0];
    if (item && item !== store.benchItem) {
      const key = store.benchKey;
      store.benchItem = item;
      setTimeout(() => { window.shown = { item, ms: origin + performance.now() - key }; });
    }
    requestAnimationFrame(frame);
  })();
}
