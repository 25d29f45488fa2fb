// Streamlit makes every change of the address a step in the browser's history. Here only another
// page or another study is one, so Back leaves what is on screen and does not undo a slider.
(address, cookie) => {
  if (cookie) document.cookie = cookie;
  if (window.leaklabHistory) return;
  window.leaklabHistory = true;
  history.replaceState(history.state, "", location.pathname + (address && `?${address}`));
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
