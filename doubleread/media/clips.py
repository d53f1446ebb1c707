"""Video and audio. Each is encoded afresh, so that every browser plays it and no tag comes along."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from doubleread.media.base import About, Put, Unusable
from doubleread.media.pixels import encoded

# A playlist would have FFmpeg open other files, or the network.
CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,wav,mp3,flac,ogg,aac,aiff"}
MOST_SECONDS, MOST_PIXELS, MOST_FPS = 7200, 4096 * 2304, 120
WAVE_WIDTH, WAVE_HEIGHT, PEAKS_A_SECOND = 1600, 160, 400
TURNS = {90: [("transpose", "cclock")], 180: [("hflip", ""), ("vflip", "")], 270: [("transpose", "clock")]}


class _Picture:
    """Upright, with square pixels and evenly spaced frames, so that a step is one frame."""

    def __init__(self, source: Any, first: Any, output: Any) -> None:
        if first.width * first.height > MOST_PIXELS:
            raise Unusable(f"is {first.width:,} by {first.height:,} pixels, and a video may be at most 4K")
        self.fps = Fraction(min(source.average_rate or source.guessed_rate or 25, MOST_FPS)).limit_denominator(1001)
        sides = [max(2, round(first.width * (source.sample_aspect_ratio or 1)) // 2 * 2), max(2, first.height // 2 * 2)]
        steps = [("fps", f"{self.fps}:start_time=0"), ("scale", "{}:{}".format(*sides)), ("setsar", "1")]
        steps += [*TURNS.get(first.rotation % 360, []), ("format", "yuv420p")]
        self._graph = graph = av.filter.Graph()
        inlet = graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=source.time_base
        )
        graph.link_nodes(inlet, *(graph.add(*step) for step in steps), graph.add("buffersink")).configure()
        options = {"crf": "17", "preset": "veryfast", "g": "30", "udu_sei": "0", "a53cc": "0"}
        self.stream = output.add_stream("libx264", self.fps, options)
        self.stream.width, self.stream.height = sides[::-1] if first.rotation % 180 else sides
        self._count = 0

    def packets(self, frame: Any) -> Iterator[Any]:
        self._graph.push(frame)
        while True:
            try:
                filtered: Any = self._graph.pull()
            except (av.BlockingIOError, av.EOFError):
                break
            bare = av.VideoFrame.from_ndarray(filtered.to_ndarray(), "yuv420p")  # without what rides on a frame
            bare.pts, bare.time_base, self._count = self._count, 1 / self.fps, self._count + 1
            yield from self.stream.encode(bare)
        yield from self.stream.encode(None) if frame is None else ()


class _Sound:
    def __init__(self, source: Any, output: Any, *, alone: bool) -> None:
        rate, layout = source.rate if alone else 48_000, "mono" if source.channels == 1 else "stereo"
        self.stream = output.add_stream("flac" if alone else "aac", rate, layout=layout)
        self._resampler, self._rate = av.AudioResampler("s16", layout, rate), rate
        self.peaks, self._count = np.zeros(PEAKS_A_SECOND * (MOST_SECONDS + 60)), 0

    def _in_step(self, frame: Any) -> Iterator[Any]:
        """With silence where the sound starts late or breaks off, so that it stays with the picture and the clock."""
        while frame and (gap := round((frame.time or 0) * self._rate) - self._count) > self._rate // 10:
            layout = self._resampler.layout
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, min(gap, self._rate) * layout.nb_channels), np.int16), "s16", layout.name
            )
            silence.rate = self._rate
            yield silence
        yield from self._resampler.resample(frame)

    def packets(self, frame: Any) -> Iterator[Any]:
        for part in self._in_step(frame):
            loudness = np.abs(part.to_ndarray().astype(float)).reshape(part.samples, -1).max(axis=1)
            np.maximum.at(self.peaks, (self._count + np.arange(part.samples)) * PEAKS_A_SECOND // self._rate, loudness)
            part.pts, part.time_base, self._count = self._count, Fraction(1, self._rate), self._count + part.samples
            yield from self.stream.encode(part)
        yield from self.stream.encode(None) if frame is None else ()

    def waveform(self, seconds: float) -> bytes:
        edges = np.linspace(0, seconds * PEAKS_A_SECOND, WAVE_WIDTH + 1).astype(int)
        heights = np.maximum.reduceat(self.peaks, edges)[:-1] / (self.peaks.max() or 1)
        inked = np.abs(np.linspace(-1, 1, WAVE_HEIGHT))[:, None] <= heights + 1 / WAVE_HEIGHT
        return encoded(Image.fromarray(np.dstack([inked * 130, inked * 255]).astype(np.uint8)))


def prepare(path: Path, put: Put) -> About:
    target = path.with_name("clip")
    with av.open(str(path), container_options=CONTAINERS, metadata_errors="ignore") as source:
        videos = [one for one in source.streams.video if not one.disposition & av.stream.Disposition.attached_pic][:1]
        audios, too_long = source.streams.audio[:1], Unusable(f"is longer than {MOST_SECONDS // 3600} hours")
        if (source.duration or 0) > MOST_SECONDS * av.time_base:
            raise too_long
        kind, options = ("mp4", {"movflags": "+faststart"}) if videos else ("flac", {})
        with av.open(str(target), "w", kind, container_options=options | {"fflags": "+bitexact"}) as output:
            sound = _Sound(audios[0], output, alone=not videos) if audios else None
            picture = _Picture(videos[0], next(source.decode(*videos)), output) if videos else None
            with av.open(str(path), container_options=CONTAINERS, metadata_errors="ignore") as again:
                began = (again.start_time or 0) / av.time_base
                for frame in again.decode(*(again.streams[one.index] for one in (*videos, *audios))):
                    frame.pts = frame.pts and frame.pts - round(began / frame.time_base)
                    if (frame.time or 0) > MOST_SECONDS:
                        raise too_long
                    track = picture if isinstance(frame, av.VideoFrame) else sound
                    output.mux(list(track.packets(frame)) if track else [])
            output.mux([packet for track in (picture, sound) if track for packet in track.packets(None)])
    with av.open(str(target)) as made:
        seconds = (made.duration or 0) / av.time_base
    if not seconds:
        raise Unusable("holds no picture or sound")
    put("0", target.read_bytes())
    if sound:
        put("wave", sound.waveform(seconds))
    about = {"kind": "clip", "type": "video/mp4" if picture else "audio/flac", "seconds": seconds, "wave": bool(sound)}
    return about | ({"fps": float(picture.fps)} if picture else {})
