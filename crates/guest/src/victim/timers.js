// Runs first in every document. It tells the driver of timers, so that only a page that has some is waited for.
(() => {
  /** @type {((milliseconds: string) => void) | undefined} */
  const tell = Reflect.get(globalThis, "tiltyardBusy");
  if (!tell) return;
  const now = performance.now.bind(performance);
  let busyUntil = 0;
  /** @param {number} delay */
  const busy = (delay) => {
    if (delay > 3000 || now() + delay <= busyUntil) return;
    busyUntil = now() + delay + 20;
    tell(String(Math.ceil(delay)));
  };
  for (const name of ["setTimeout", "setInterval"]) {
    const timed = new Proxy(Reflect.get(globalThis, name), {
      apply(start, self, given) {
        if (given[1] > 0) busy(Number(given[1]));
        return Reflect.apply(start, self, given);
      },
    });
    Reflect.set(globalThis, name, timed);
  }
  addEventListener("load", () => {
    const delayed = "meta[http-equiv=refresh i], marquee, animate, animateTransform, set, video, audio";
    if (document.querySelector(delayed) || document.getAnimations().length) busy(1500);
  });
})();
