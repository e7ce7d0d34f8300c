
// The flame graph, from the list that flame.c writes. It hangs from its root, as the table beneath does.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 1 / 2000; // of the graph's width

// Each frame gets a place from 0 to 1. Children that sum to more than their parent share its width.
function readFrames(list) {
  const root = { name: "all", tip: "", depth: 0, total: 0, children: [], start: 0, width: 1 };
  const frames = [root];
  const open = [root];
  for (const item of list.children) {
    open.length = Math.min(open.length, Number(item.dataset.depth) + 1);
    const parent = open.at(-1);
    const total = Number(item.dataset.v);
    const frame = { name: item.textContent, tip: item.dataset.tip, depth: open.length, total, parent, children: [] };
    parent.children.push(frame);
    frames.push(frame);
    open.push(frame);
  }
  for (const frame of frames) {
    const below = frame.children.reduce((sum, child) => sum + child.total, 0);
    const whole = Math.max(frame.total, below) || 1;
    let start = frame.start;
    for (const child of frame.children) {
      Object.assign(child, { start, width: (frame.width * child.total) / whole });
      start += child.width;
    }
  }
  return frames;
}

function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return 8 + (hash % 46);
}

function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

// Time within a match is counted once, even where matches nest.
function matchedWidth(frame) {
  return frame.isMatch ? frame.width : frame.children.reduce((sum, child) => sum + matchedWidth(child), 0);
}

function drawFlames(list) {
  const frames = readFrames(list);
  const [root] = frames;
  const hint = "Click a frame to zoom in. Its width is its total time, over all threads.";
  const graph = element("div", { className: "flames" });
  const detail = element("p", { className: "detail", textContent: hint });
  const found = element("output");
  const reset = element("button", { textContent: "Reset zoom", onclick: () => zoom(root) });
  let focus = root;

  const box = (frame, left, width) => {
    const made = element("button", { className: "frame", textContent: frame.name, tabIndex: width > 0.03 ? 0 : -1 });
    made.onclick = () => zoom(frame).focus({ preventScroll: true });
    made.onfocus = made.onmouseenter = () => {
      detail.textContent = frame === root ? hint : `${percent(frame.width)}, ${frame.tip}: ${frame.name}`;
    };
    made.classList.toggle("match", Boolean(frame.isMatch));
    made.classList.toggle("above", frame === root || frame.depth < focus.depth);
    made.classList.toggle("thin", width < 0.02);
    made.style.setProperty("--hue", hueOf(frame.name));
    Object.assign(made.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${frame.depth * FRAME_HEIGHT}px` });
    return made;
  };

  // Gives the box of the frame that is now in focus.
  function zoom(target) {
    focus = target;
    const boxes = [];
    let deepest = 0;
    const descend = (frame) => {
      const width = frame.width / focus.width;
      if (!(width >= NARROWEST_FRAME)) return;
      boxes.push(box(frame, (frame.start - focus.start) / focus.width, width));
      deepest = Math.max(deepest, frame.depth);
      frame.children.forEach(descend);
    };
    for (let frame = focus.parent; frame; frame = frame.parent) boxes.unshift(box(frame, 0, 1));
    descend(focus);
    graph.replaceChildren(...boxes);
    graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    reset.disabled = focus === root;
    return boxes[focus.depth];
  }

  const search = searchBox("Search frames", () => {
    const text = search.value.toLowerCase();
    for (const frame of frames) frame.isMatch = text && frame !== root && frame.name.toLowerCase().includes(text);
    const count = frames.filter((frame) => frame.isMatch).length;
    found.textContent = text ? `${count} found, ${percent(matchedWidth(root))} of the time` : "";
    graph.classList.toggle("searching", Boolean(text));
    zoom(focus);
  });
  graph.onkeydown = (event) => event.key === "Escape" && zoom(root).focus();
  list.after(element("div", { className: "tools" }, reset, found, search), detail, graph);
  zoom(root);
}

document.querySelectorAll(".frames").forEach(drawFlames);
