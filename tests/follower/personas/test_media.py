import io
import subprocess
import threading

import pytest
from PIL import Image

from bridge.follower.personas import frames
from bridge.follower.personas.intake import Addressed
from bridge.sandbox.rig import eventually
from bridge.sandbox.scripted_model import ScriptedReply, small_talk
from tests.follower.personas.harness import picture
from tests.support import in_background

needs_ffmpeg = pytest.mark.skipif(not frames.has_ffmpeg(), reason="FFmpeg is not installed")


def clip(folder, seconds, suffix="mp4"):
    source = ("-f", "lavfi", "-i", f"testsrc=duration={seconds}:size=64x48:rate=10")
    subprocess.run(["ffmpeg", "-v", "error", *source, path := folder / f"{seconds}.{suffix}"], check=True)
    return path.read_bytes()


def downloads(harness):
    return sum(len(bot.calls_to("getFile")) for bot in harness.group.bots)


def files(harness):
    return sorted(each.name for each in harness.store.media_folder.iterdir())


def test_vision_is_off_until_a_model_is_named(harness):
    before = downloads(harness.open())
    harness.show(picture())
    assert "[photo]" in harness.ask().newest and (downloads(harness), len(harness.model.requests)) == (before, 1)


def test_a_turn_describes_a_few_items_and_later_ones_arrive_as_updates(harness):
    harness.open(vision_model="eyes", vision_per_turn=2)
    oldest, *_ = [harness.show(picture(colour)) for colour in ("red", "green", "blue")]
    harness.show(b"OggS", kind="voice", name="a.ogg")
    harness.show(b"lottie", kind="sticker", name="a.tgs")
    first = harness.ask()
    assert (first.newest.count('[photo "A plain square."]'), first.images) == (2, 0)
    assert all(each in first.newest for each in ("[photo]", "[voice]", "[sticker]"))
    second = harness.ask("Ada, and this one?", reply_to=oldest)
    assert f'[media_update #{oldest}] [photo "A plain square."]' in second.newest
    assert second.body["messages"][1]["content"] in first.body["messages"][1]["content"]
    assert (harness.status()["vision_runs"], files(harness)) == (3, [])


@pytest.mark.parametrize(
    ("settings", "described", "images"), [({"vision_model": "eyes"}, 2, 0), ({"media": "context"}, 0, 2)]
)
def test_a_paste_gives_its_words_and_every_picture(harness, settings, described, images):
    harness.open(**settings)
    photos = [
        harness.member.file_block(harness.group, "a.png", picture(each), kind="photo") for each in ("red", "blue")
    ]
    words = {"type": "paragraph", "text": [{"type": "italic", "text": "Ada"}, ", which?"]}
    harness.hear(harness.member.paste(harness.group, [words, *photos]))
    assert any(isinstance(signal, Addressed) for _, signal in harness.signals)
    request = harness.ask()
    assert "__Ada__, which?" in request.newest
    assert (request.newest.count('[photo "A plain square."]'), request.images) == (described, images)


def test_two_personas_share_one_download_and_one_description(harness):
    released = threading.Event()
    harness.open(vision_model="eyes").model.script = lambda request: released.wait(15) and small_talk(request)
    before = downloads(harness)
    harness.show(picture(), caption="Ada and Pip, look")
    turns = [in_background(each.take_turn) for each in (harness.ada, harness.pip)]
    eventually(lambda: harness.model.requests)
    released.set()
    assert [turn.result(15) for turn in turns] == [None, None]
    assert [each.images for each in harness.model.requests] == [1, 0, 0] and downloads(harness) == before + 1
    assert all("A plain square." in each.newest for each in harness.model.requests[1:])


def test_a_bad_file_or_a_failed_description_leaves_a_placeholder(harness):
    harness.open(vision_model="eyes").model.script = lambda r: (
        ScriptedReply("down", status=500) if r.images else small_talk(r)
    )
    harness.show(b"not an image")
    harness.show(picture())
    assert harness.ask().newest.count("[photo]") == 2
    assert harness.runs() == [("vision", "failed"), ("chat", "sent")]


@pytest.mark.parametrize(("settings", "attached"), [({"api": "anthropic"}, 4), ({"max_suffix_tokens": 2600}, 2)])
def test_context_mode_attaches_images_within_both_caps_and_calls_no_other_model(harness, settings, attached):
    harness.open(media="context", **settings)
    *_, newest = [harness.show(picture(size=(10 + each, 10))) for each in range(6)]
    request = harness.ask()
    assert (request.images, len(harness.model.requests)) == (attached, 1) and f"[image of #{newest}]" in request.newest


@pytest.mark.parametrize("sees", [True, False])
def test_images_count_toward_compaction_and_are_pruned_once_no_persona_needs_them(harness, sees):
    summary = {"model": "cheap", "images": sees}
    harness.open(media="context", compaction_threshold=3500, keep_recent=0, summary_model=summary)
    shown = [harness.show(picture(colour)) for colour in ("red", "blue")]
    request = harness.ask()
    assert (request.body["model"], request.images, len(files(harness))) == ("cheap", 2 * sees, 2)
    assert ("2 images left out" in harness.store.runs.notes(0, 1)[0][-1]) != sees
    before = downloads(harness)
    harness.say("Pip?")
    harness.pip.take_turn()
    assert (files(harness), downloads(harness)) == ([], before)
    assert harness.ask("Ada, that one again", reply_to=shown[0]).images == 1


def test_without_ffmpeg_a_video_is_not_even_downloaded(harness, monkeypatch):
    monkeypatch.setenv("PATH", "")
    before = downloads(harness.open(media="context"))
    harness.show(b"video", kind="video", name="a.mp4")
    harness.show(picture())
    request = harness.ask()
    assert "[video]" in request.newest and (request.images, downloads(harness)) == (1, before + 1)


@needs_ffmpeg
def test_a_video_is_three_frames_and_one_call(harness, tmp_path):
    harness.open(vision_model="eyes").show(clip(tmp_path, 4), kind="video", name="a.mp4")
    harness.ask()
    assert [each.images for each in harness.model.requests] == [3, 0]


@needs_ffmpeg
@pytest.mark.parametrize(("seconds", "suffix", "count"), [(0.1, "mp4", 1), (2, "gif", 2), (0.8, "webm", 1)])
def test_a_short_clip_gives_fewer(tmp_path, seconds, suffix, count):
    assert len(set(frames.video_frames(clip(tmp_path, seconds, suffix)))) == count


@needs_ffmpeg
def test_a_playlist_is_not_followed_to_another_file(tmp_path):
    clip(tmp_path, 1)
    with pytest.raises(ValueError, match="could not read"):
        frames.video_frames(f"ffconcat version 1.0\nfile '{tmp_path}/1.mp4'\n".encode())


def test_an_image_is_scaled_to_fit():
    assert Image.open(io.BytesIO(frames.to_jpeg(picture(size=(2560, 100))))).size == (1280, 50)
