// Keeps a link's destination and its campaign fields in step, and shows the URL that they make.
// campaign.go does the same when the form is saved.

const fields = [...document.querySelectorAll('[name^=utm_]')];
const destination = fields[0]?.form.elements.longUrl;

/** Parts an address around the pairs of its query. */
function split(/** @type {string} */ address) {
  const [, base, query = '', fragment] = /^([^?#]*)(?:\?([^#]*))?(.*)$/s.exec(address);
  return { base, pairs: query ? query.split('&') : [], fragment };
}

const campaignIn = (/** @type {string} */ address) => fields.map(({ name }) => new URLSearchParams(split(address).pairs.join('&')).get(name) ?? '');

/** Returns an address with the values of the fields. Its other bytes stay as they are. */
function withCampaign(/** @type {string} */ address) {
  if (!address || /^(?!https?:)[^./?#:]+:/i.test(address)) return address; // such as tel:
  const own = campaignIn(address);
  const { base, pairs, fragment } = split(address);
  for (const [i, { name, value }] of fields.entries()) {
    if (own[i] === value.trim()) continue;
    const at = pairs.findIndex((pair) => pair.split('=')[0] === name);
    const pair = value.trim() ? [String(new URLSearchParams({ [name]: value.trim() }))] : [];
    pairs.splice(at < 0 ? pairs.length : at, 1, ...pair);
  }
  return base + (pairs.length ? `?${pairs.join('&')}` : '') + fragment;
}

function show() {
  const final = document.getElementById('final');
  final.querySelector('output').textContent = withCampaign(destination.value.trim());
  final.hidden = !destination.value.trim() || !fields.some((field) => field.value.trim());
}

if (destination) {
  // What the fields go back to while the destination has no campaign of its own.
  let chosen = fields.map((field) => field.value);
  destination.addEventListener('input', () => {
    const own = campaignIn(destination.value.trim());
    (own.some(Boolean) ? own : chosen).forEach((value, i) => { fields[i].value = value; });
    show();
  });
  for (const field of fields) {
    field.addEventListener('input', () => {
      chosen = fields.map(({ value }) => value);
      if (campaignIn(destination.value).some(Boolean)) destination.value = withCampaign(destination.value.trim());
      show();
    });
  }
  // The fields show what a preset gives, and can then be changed, so the choice itself is not sent.
  const presets = destination.form.elements.utmPreset;
  presets?.removeAttribute('name');
  // A second choice takes back what the first gave, or the two campaigns would be mixed.
  const replaced = new Map();
  presets?.addEventListener('change', () => {
    for (const field of fields) {
      const earlier = replaced.get(field), before = earlier?.given === field.value ? earlier.before : field.value;
      field.value = presets.selectedOptions[0].dataset[field.name] || before;
      replaced.set(field, { before, given: field.value });
    }
    fields[0].dispatchEvent(new Event('input'));
  });
  addEventListener('pageshow', show); // after the browser has put back what was typed
  show();
}
