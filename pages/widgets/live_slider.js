// Shows one of the HTML frames that live_html.py sent, and switches to another as its controls move.

const PAUSE = 150; // Milliseconds of rest before the server hears of a frame that is already shown.

const keyOf = (position) => Object.values(position).join("|");

// Changes `shown` to match `wanted` in place, so that a drag goes on, focus stays, and marks glide.
function morph(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = wanted.data);
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  if (shown.nodeName === "INPUT" && !shown.typing) Object.assign(shown, { value: wanted.value, checked: wanted.checked });
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((node, k) => (old[k] ? morph(old[k], node) : shown.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}

function chosenBy(input, root) {
  if (input.type === "range") return input.dataset.values.split(" ")[input.value];
  const ticked = root.querySelectorAll(`[name="${input.name}"]:checked`);
  return [...ticked].map((one) => one.value).join(".");
}

const selectAll = ({ target }) => target.type === "text" && target.select();

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".lab-live-slider");

  function showFrame() {
    const frame = data.frames[keyOf(root.position)];
    root.ariaBusy = !frame;
    if (!frame) return false;
    const wanted = root.cloneNode(false);
    wanted.innerHTML = frame;
    morph(root, wanted);
    return true;
  }

  function move(changes) {
    root.position = { ...root.position, ...changes };
    root.moved = Date.now();
    clearTimeout(root.timer);
    const tell = () => setStateValue("move", { position: root.position, time: root.moved });
    root.timer = setTimeout(tell, showFrame() ? PAUSE : 0);
  }

  root.oninput = ({ target }) => {
    if (target.type === "text") target.typing = true;
    else move({ [target.name]: chosenBy(target, root) });
  };
  root.onchange = ({ target }) => {
    if (target.type !== "text") return;
    const digits = target.value.replace(/[,.\s'](?=\d{3}(\D|$))/g, "").trim();
    target.typing = false;
    if (/^[1-9]\d*$/.test(digits)) move({ [target.name]: digits });
    else showFrame();
  };
  root.addEventListener("focusin", selectAll);
  root.onclick = ({ target }) => {
    const button = target.closest("[data-move]");
    if (button) move(JSON.parse(button.dataset.move));
  };
  // An answer to an earlier move must not pull the controls back.
  if (!root.moved || root.moved === data.time) root.position = data.position;
  showFrame();
}
