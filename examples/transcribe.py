"""Prints the words in an audio file, with a Whisper model that runs on this machine.

    pip install av torch transformers
    python transcribe.py voice.ogg [MODEL]

MODEL is a name on the Hugging Face hub, or a folder.
"""

import sys

import av
import numpy as np
from transformers import pipeline

SAMPLE_RATE = 16_000


def read_samples(path: str) -> np.ndarray:
    """PyAV brings its own codecs, so Telegram's Opus and MP4 need no ffmpeg."""
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    with av.open(path) as file:
        frames = [each for frame in (*file.decode(audio=0), None) for each in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def main(path: str, model: str = "openai/whisper-small") -> None:
    recognise = pipeline("automatic-speech-recognition", model)
    # Without timestamps, Whisper refuses anything over 30 s.
    print(recognise(read_samples(path), return_timestamps=True)["text"].strip())


if __name__ == "__main__":
    main(*sys.argv[1:])
