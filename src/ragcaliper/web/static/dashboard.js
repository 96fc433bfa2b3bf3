// Every page works without this script. With it, a choice applies at once.
document.addEventListener("change", ({ target }) => {
  if (target.matches("form[data-auto] select")) target.form.requestSubmit();
});
