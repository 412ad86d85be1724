// A page is read later than it is made, so ages come from the reader's clock.
function showAges() {
  const ago = new Intl.RelativeTimeFormat("en");
  const units = [["year", 8766], ["month", 730.5], ["day", 24], ["hour", 1]];
  for (const note of document.querySelectorAll("[data-age-of]")) {
    const hours = (Date.now() - Date.parse(note.dataset.ageOf)) / 3.6e6;
    const [unit, length] = units.find(([, length]) => hours >= 2 * length) ?? units.at(-1);
    const age = hours < 1 ? "under an hour ago" : ago.format(-Math.floor(hours / length), unit);
    note.textContent = ` (${age})`;
  }
  for (const notice of document.querySelectorAll("[data-shown-from]")) {
    if (Date.now() > Date.parse(notice.dataset.shownFrom)) notice.hidden = false;
  }
}
showAges();
setInterval(showAges, 60_000);
