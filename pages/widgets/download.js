// Saves the file at a relative address. The server names it.
(address) => {
  if (window.leaklabSaved === address) return;
  window.leaklabSaved = address;
  Object.assign(document.createElement("a"), { href: address, download: "" }).click();
}
