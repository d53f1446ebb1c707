"""Telling an expert of their bookings, and reminding them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from django.db.models import F
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from apps.core.db import locked, write
from apps.jobs.actions import enqueue
from apps.mail.actions import by_hand, post, withdraw
from apps.scheduling import calendar_files
from apps.scheduling.models import STANDING, Booking, Series

# The first of these that is still ahead when the session is booked.
REMIND_BEFORE = (timedelta(days=1), timedelta(hours=1))
News = Literal["booked", "moved", "cancelled", "declined", "reminder"]


def _words(series: Series, bookings: Sequence[Booking], news: News) -> tuple[str, str]:
    zone = ZoneInfo(series.member.user.time_zone or series.time_zone)
    times = [
        f"{one.starts_at.astimezone(zone):%A %d %B %Y, %H:%M} ({zone.key}), {one.minutes} minutes" for one in bookings
    ]
    context = {"series": series, "news": news, "times": times, "page": series.site + reverse("my-sessions")}
    return f"{news.capitalize()}: {calendar_files.title(series)}", render_to_string("scheduling/letter.txt", context)


def draft(series: Series) -> str:
    """For a site with no mail server."""
    bookings = list(series.bookings.order_by("starts_at"))
    standing = [booking for booking in bookings if booking.stands]
    return by_hand(series.member.user, *_words(series, standing or bookings, "booked" if standing else "cancelled"))


def announce(series: Series, changed: Sequence[Booking], news: News) -> None:
    """In the transaction that changed them."""
    Series.objects.filter(pk=series.pk).update(sequence=F("sequence") + int(news != "booked"))
    series, now = Series.objects.get(pk=series.pk), timezone.now()
    calendar, method = calendar_files.invitation(series)
    more: dict[str, Any] = {"calendar": calendar, "method": method, "reply_to": series.booked_by.user.email}
    withdraw(str(series.uid))
    series.letter = post(series.member.user, *_words(series, changed, news), about=str(series.uid), **more)
    series.save(update_fields=["letter"])
    for booking in changed if news in ("booked", "moved") else []:
        remind_at = next((booking.starts_at - lead for lead in REMIND_BEFORE if booking.starts_at - lead > now), None)
        Booking.objects.filter(pk=booking.pk).update(remind_at=remind_at)
        if remind_at:
            enqueue(remind, booking.pk, delay=remind_at - now, replace=True)


@write()
def remind(booking_id: int) -> None:
    """A job."""
    due = Booking.objects.filter(pk=booking_id, state__in=STANDING, remind_at__lte=timezone.now())
    for booking in locked(due):
        series = booking.series
        words = _words(series, [booking], "reminder")
        post(
            series.member.user,
            *words,
            until=booking.starts_at,
            about=str(series.uid),
            reply_to=series.booked_by.user.email,
        )
        due.update(remind_at=None)
