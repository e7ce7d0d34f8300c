// The frame of the page. Text from a trace is only ever set as textContent.
"use strict";

const SHORT_TITLES = { overview: "Overview", diff: "Changes", scaling: "Scaling", self_time: "Self time" };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function searchBox(placeholder, oninput) {
  return element("input", { type: "search", placeholder, ariaLabel: placeholder, oninput });
}

function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = element("button", { className: "theme" });
  let isChosen = false;
  const apply = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light" : "Dark";
  };
  button.onclick = () => {
    isChosen = true;
    apply(root.dataset.theme !== "dark");
  };
  system.onchange = () => isChosen || apply(system.matches);
  apply(system.matches);
  return button;
}

function addNavigation() {
  const links = [...document.querySelectorAll("section")].map((section, index) => {
    const title = section.querySelector("h2").textContent;
    section.id = `section-${index}`;
    const withoutFolders = section.className === "timers" ? title.split("/").at(-1) : title;
    const textContent = SHORT_TITLES[section.className] ?? withoutFolders;
    return element("a", { href: `#${section.id}`, textContent, title });
  });
  const brand = element("strong", { textContent: "tracelode" });
  document.body.prepend(element("nav", {}, element("header", {}, brand, themeButton()), ...links));
}

addNavigation();
