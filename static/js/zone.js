// Tells the server the browser's time zone, for someone who has not chosen one.

for (const field of document.querySelectorAll("input[name=browser_zone]")) {
  field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // Once only, in case the server does not know the zone.
  if (field.form.hidden && !sessionStorage.getItem(field.dataset.person)) {
    sessionStorage.setItem(field.dataset.person, "told");
    field.form.submit();
  }
}
