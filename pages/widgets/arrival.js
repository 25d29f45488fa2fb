// Runs once on each arrival at a page. It writes the page's choices into the address, and keeps the
// browser's history short: Streamlit makes every change of the address a step, but here only another
// page or another study is one, so Back leaves what is on screen and does not undo a slider.
(arrival, page, address, cookie) => {
  if (cookie) document.cookie = cookie;
  if (window.leaklabArrival === arrival) return;
  const first = !window.leaklabArrival;
  window.leaklabArrival = arrival;

  // Streamlit adds the new page to the history a moment after it arrives. Writing any sooner would
  // overwrite the step of the page that was left.
  const write = () => {
    if (window.leaklabArrival !== arrival) return;
    if (!first && location.pathname.split("/").pop() !== page) return setTimeout(write, 20);
    history.replaceState(history.state, "", location.pathname + (address && `?${address}`));
  };
  write();
  if (!first) return;

  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const [now, next] = [new URL(location), new URL(url, location)];
    const study = now.searchParams.get("study");
    if (next.pathname !== now.pathname) return push(state, title, url);
    if (!next.search) return; // Streamlit empties the address just before it leaves a page.
    if (now.search && study !== next.searchParams.get("study")) return push(state, title, url);
    history.replaceState(state, title, url);
  };
}
