// Offers only the distances that can compare the chosen descriptor.
const [descriptor, distance] = ["#descriptor", "#distance"].map((id) => document.querySelector(id));

function offer() {
  const suitable = descriptor.selectedOptions[0].dataset.distances.split(" ");
  for (const option of distance.options) option.disabled = !suitable.includes(option.value);
  if (!suitable.includes(distance.value)) distance.value = suitable[0];
}

descriptor.addEventListener("change", offer);
offer();
