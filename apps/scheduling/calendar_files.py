"""Bookings as iCalendar (RFC 5545), for invitations (RFC 5546) and for a person's feed. No item is ever named."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from django.urls import reverse
from django.utils import timezone
from icalendar import Calendar, Event, Timezone, vCalAddress

from apps.accounts.models import User
from apps.scheduling.models import Booking, Series

Method = Literal["REQUEST", "CANCEL", "PUBLISH"]


def title(series: Series) -> str:
    return _one_line(f"{series.get_work_display()}: {series.member.project.name}")


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def _person(user: User, **more: str) -> vCalAddress:
    address = vCalAddress(f"mailto:{user.email}")
    address.params.update({"CN": _one_line(str(user)), **more})
    return address


def _event(series: Series, start: datetime, minutes: int, method: Method) -> Event:
    event, page = Event(), series.site + reverse("my-sessions")
    properties = {
        "uid": f"{series.uid}@doubleread",
        "sequence": series.sequence,
        "dtstamp": timezone.now(),
        "dtstart": start,
        "duration": timedelta(minutes=minutes),
        "summary": title(series),
        "description": f"Confirm, decline or start the session at {page}",
        "url": page,
        "status": "CANCELLED" if method == "CANCEL" else "CONFIRMED",
        "organizer": _person(series.booked_by.user),
    }
    if method != "PUBLISH":  # a reply by mail would reach the coordinator, and not the site
        properties["attendee"] = _person(series.member.user, RSVP="FALSE", ROLE="REQ-PARTICIPANT")
    for name, value in properties.items():
        event.add(name, value)
    return event


def _events(series: Series, method: Method) -> Iterator[Event]:
    """The series as a weekly rule, less what is called off, and then each session that has been moved."""
    bookings, zone = sorted(series.bookings.all(), key=lambda booking: booking.planned_at), ZoneInfo(series.time_zone)
    if len(bookings) == 1:
        yield _event(series, bookings[0].starts_at.astimezone(UTC), bookings[0].minutes, method)
        return
    rule = _event(series, bookings[0].planned_at.astimezone(zone), series.minutes, method)
    rule.add("rrule", {"FREQ": "WEEKLY", "COUNT": len(bookings)})
    for booking in bookings if method != "CANCEL" else []:
        if not booking.stands:
            rule.add("exdate", booking.planned_at.astimezone(zone))
    yield rule
    for booking in bookings:
        if booking.moved:  # for good: a calendar would keep the last that it had of it
            moved = _event(series, booking.starts_at.astimezone(zone), booking.minutes, method)
            moved["status"] = "CONFIRMED" if booking.stands else "CANCELLED"
            moved.add("recurrence-id", booking.planned_at.astimezone(zone))
            yield moved


def _stands(series: Series) -> bool:
    return any(booking.stands for booking in series.bookings.all())


def _calendar(events: Iterable[Event], method: Method) -> str:
    calendar, year = Calendar(), timezone.now().year
    for name, value in {"prodid": "-//Doubleread//Sessions//EN", "version": "2.0", "method": method}.items():
        calendar.add(name, value)
    for event in events:
        calendar.add_component(event)
    calendar.add_missing_timezones(date(year - 2, 1, 1), date(year + 5, 1, 1))
    if not calendar.subcomponents:  # a calendar must hold something
        calendar.add_component(Timezone.from_tzid("UTC"))
    calendar.subcomponents.sort(key=lambda component: component.name != "VTIMEZONE")  # some readers need them first
    return str(calendar.to_ical().decode())


def invitation(series: Series) -> tuple[str, Method]:
    """Always the whole series, so that whichever file a calendar gets last puts it right."""
    method: Method = "REQUEST" if _stands(series) else "CANCEL"
    return _calendar(_events(series, method), method), method


def feed(user: User) -> str:
    recent = Booking.objects.filter(series__member__user=user, ends_at__gt=timezone.now() - timedelta(days=90))
    found = Series.objects.filter(pk__in=recent.values("series")).select_related("member__project", "booked_by__user")
    standing = filter(_stands, found.prefetch_related("bookings"))
    return _calendar((event for series in standing for event in _events(series, "PUBLISH")), "PUBLISH")
