"use strict";

// Strings go into the page through append, so reviews and replies are always text.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

const number = (value) => value.toLocaleString("en");
const byText = new Intl.Collator("en", { numeric: true }).compare;

// The column of names is pinned, and the browser would leave a heading behind it.
function keepInView(heading) {
  const pinned = heading.parentElement.querySelector(".name");
  heading.closest(".scroll").style.scrollPaddingLeft = `${pinned && pinned !== heading ? pinned.offsetWidth : 0}px`;
  heading.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const textual = heading.classList.contains("text");
    const key = ({ cells }) => (textual ? cells[column].textContent : cells[column].dataset.value);
    const compare = textual ? byText : (a, b) => a - b;
    const lowestFirst = textual || /^(#|\$|MAE|Spread|Unread|Labels|Seconds|p$|Corrected)/.test(heading.textContent);
    heading.replaceChildren(element("button", { type: "button" }, heading.textContent));
    heading.addEventListener("focusin", () => keepInView(heading));
    heading.addEventListener("click", () => {
      const current = heading.getAttribute("aria-sort");
      const ascending = current ? current === "descending" : lowestFirst;
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      const rows = [...table.tBodies[0].rows];
      const known = rows.filter((row) => key(row) !== undefined);
      known.sort((a, b) => compare(key(a), key(b)) * (ascending ? 1 : -1));
      table.tBodies[0].append(...known, ...rows.filter((row) => key(row) === undefined));
    });
  });
}

document.querySelectorAll("table[data-sortable]").forEach(makeSortable);
for (const article of document.querySelectorAll("[data-profiles]:has(select)")) {
  const picker = article.querySelector("select");
  const profiles = article.querySelectorAll(".profile");
  picker.addEventListener("input", () => profiles.forEach((each, at) => (each.hidden = at !== picker.selectedIndex)));
}
