import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.usage import tail
from bridge.usage.tail import Log, Position, lines_with


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(tail, "BLOCK_BYTES", 16)
    monkeypatch.setattr(tail, "MAX_LINE_BYTES", 64)


lines = st.lists(st.integers(0, 50).map(lambda size: b'{"a":"%b"}' % (b"}" * size)), max_size=12)


@given(lines, st.randoms())
def test_each_line_is_read_once_wherever_the_writes_break(tmp_path, lines, random):
    path, content = tmp_path / "log", b"".join(line + b"\n" for line in lines)
    position, read, written = Position(), [], 0
    while written < len(content):
        written = random.randint(written + 1, len(content))
        path.write_bytes(content[:written])
        with Log(path) as log:
            assert log.continues(position)
            for block, end in log.blocks(position.offset):
                read += block.split()
                position = log.position(end)
    assert read == lines


@given(lines)
def test_reading_backwards_gives_the_same_lines(tmp_path, lines):
    (tmp_path / "log").write_bytes(content := b"".join(line + b"\n" for line in lines))
    with Log(tmp_path / "log") as log:
        blocks = list(log.blocks_backwards())
    assert all(content[start:].startswith(block) and content[start - 1] == ord("\n") for block, start in blocks)
    assert b"".join(block for block, _ in reversed(blocks)) == content


def test_of_a_huge_line_only_the_start_is_given_once_it_has_ended(tmp_path):
    (tmp_path / "log").write_bytes(b"a\n" + b"x" * 500)
    with Log(tmp_path / "log") as log:
        assert list(log.blocks(0)) == [(b"a\n", 2)]
    (tmp_path / "log").write_bytes(b"a\n" + b"x" * 500 + b"\nb\n")
    with Log(tmp_path / "log") as log:
        assert list(log.blocks(2)) == [(b"x" * 16, 503), (b"b\n", 505)]
        assert [start for _, start in log.blocks_backwards()] == [503, 0]


@pytest.mark.parametrize(("content", "continues"), [(b"a\nb\nc\n", True), (b"a\n", False), (b"a\nx\nc\n", False)])
def test_truncation_and_replacement_are_noticed(tmp_path, content, continues):
    (tmp_path / "log").write_bytes(b"a\nb\n")
    with Log(tmp_path / "log") as log:
        position = log.position(4)
    (tmp_path / "log").write_bytes(content)
    with Log(tmp_path / "log") as log:
        assert log.continues(position) == continues


@given(st.text("abc\n", max_size=40).map(str.encode))
def test_searching_finds_the_lines_that_splitting_would(block):
    expected = [line for line in block.splitlines(keepends=True) if b"ab" in line or b"cc" in line]
    assert lines_with(block, b"ab", b"cc") == expected
