// What every page has: copying, dialogs, the switcher, rows that can be added, a count of selected links, and swatches.

const announce = (text) => { document.getElementById('announcer').textContent = text; };

/** The clipboard API is missing over plain HTTP, except on localhost. */
async function copy(/** @type {string} */ text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    document.addEventListener('copy', (event) => {
      event.clipboardData.setData('text/plain', text);
      event.preventDefault();
    }, { once: true });
    return document.execCommand('copy');
  }
}

async function copyFrom(/** @type {HTMLElement} */ button) {
  if (!await copy(button.dataset.copy)) {
    prompt('Copy this:', button.dataset.copy);
    return;
  }
  const show = (icon, label, announcement) => {
    button.querySelector('use').setAttribute('href', icon);
    button.querySelector('span')?.replaceChildren(label);
    announce(announcement);
  };
  show('#done', 'Copied', 'Copied');
  setTimeout(show, 2000, '#copy', 'Copy', '');
}

function addRow(/** @type {HTMLElement} */ button) {
  const row = button.parentElement.querySelector('template').content.firstElementChild.cloneNode(true);
  const name = `row${Math.random().toString(36).slice(2)}`;
  for (const element of row.querySelectorAll('*')) {
    for (const attribute of element.attributes) attribute.value = attribute.value.replace('ROW', name);
  }
  button.parentElement.querySelector('.rows').append(row);
  row.querySelector('input:not([type=hidden])').focus();
}

/** @type {Record<string, (button: HTMLElement) => void>} */
const buttons = {
  copy: copyFrom,
  opens: (button) => document.getElementById(button.dataset.opens).showModal(),
  closes: (button) => button.closest('dialog').close(),
  addsRow: addRow,
  raisesRow(button) {
    const row = button.closest('.row');
    row.after(row.previousElementSibling);
    if (!row.previousElementSibling) row.querySelector('input:not([type=hidden])').focus();
  },
  removesRow(button) {
    button.closest('details').querySelector('[data-adds-row]').focus();
    button.closest('.row').remove();
  },
};

document.addEventListener('click', (event) => {
  const button = event.target.closest('button');
  for (const name of Object.keys(button?.dataset ?? {})) buttons[name]?.(button);
});

const switcher = document.querySelector('.switcher');
if (switcher) {
  switcher.addEventListener('toggle', () => { if (switcher.open) switcher.querySelector('[type=search]')?.focus(); });
  for (const type of ['pointerdown', 'focusin']) document.addEventListener(type, (event) => { if (!switcher.contains(event.target)) switcher.open = false; });
  switcher.addEventListener('keydown', (event) => {
    if (event.key !== 'Escape') return;
    switcher.open = false;
    switcher.querySelector('summary').focus();
  });
}

// A browser cannot point at a half-typed date that is folded away.
document.addEventListener('invalid', (event) => {
  for (let fold = event.target; (fold = fold.parentElement.closest('details'));) fold.open = true;
}, true);

// Pasting anywhere on the page of links begins a new one.
document.addEventListener('paste', (event) => {
  if (!event.target.closest?.('input, textarea')) document.querySelector('.shorten input')?.focus();
});

const picked = document.getElementById('picked');
if (picked) {
  const tally = () => { picked.textContent = document.querySelector('[name=every]:checked') ? picked.dataset.all : document.querySelectorAll('.pick :checked').length; };
  for (const type of ['change', 'pageshow']) addEventListener(type, tally);
  tally();
}

// A colour can be typed, or picked from the swatch beside it.
for (const swatch of document.querySelectorAll('[type=color]')) {
  const field = swatch.previousElementSibling;
  const follow = () => {
    const digits = /^#?([\da-f]{3}|[\da-f]{6})$/i.exec(field.value.trim() || field.placeholder)?.[1].toLowerCase();
    // With that as its default, the swatch never counts as something typed.
    if (digits) swatch.value = swatch.defaultValue = `#${digits.length === 3 ? digits.replace(/./g, '$&$&') : digits}`;
  };
  swatch.addEventListener('input', () => { field.value = swatch.value; });
  field.addEventListener('input', follow);
  addEventListener('pageshow', follow);
  follow();
}
