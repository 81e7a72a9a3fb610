const form = document.querySelector("form");
const turns = [...document.querySelectorAll("details")];

function filter() {
  const { deployment, outcome, cause, text } = Object.fromEntries(new FormData(form));
  for (const turn of turns) {
    turn.hidden = !(
      (!deployment || turn.dataset.deployment === deployment) &&
      (!outcome || turn.dataset.outcome === outcome) &&
      (!cause || turn.dataset.cause.split(" ").includes(cause)) &&
      turn.textContent.toLowerCase().includes(text.trim().toLowerCase())
    );
  }
  document.querySelector("output").value = turns.filter((turn) => !turn.hidden).length;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
