"""Lists in other people's spellings, exports of BORIS and ELAN, and lowshot's own outputs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.base.sheets import parse_seconds, read_sheet, write_sheet
from lowshot.datasets.listing import read_list
from lowshot.datasets.sources import list_clips, read_source


@pytest.fixture
def read(tmp_path):
    """(id, label, listed group) of a list that lies beside a.mp4 and b.mp4."""
    for name in ("a.mp4", "b.mp4"):
        (tmp_path / name).write_text(name)

    def read(text, name="list.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        clips = list_clips(tmp_path / name, **options)
        return [(clip.clip_id, clip.label, clip.listed_group) for clip in clips]

    return read


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Start (s),Stop (s)", "90,93.6"),
        ("onset,offset", "90,93.6"),
        ("begin,end", "1:30,0:01:33.6"),
        ("from,to", "90 s,1m33.6s"),
        ("startTime,endTime", "90,93.6"),
        ("STARTTIME,STOPTIME", "90,93.6"),
        ("time_start,time_end", "90,93.6"),
        ("t_start,t_end", "90,93.6"),
        ("Start time [ms],End time [ms]", "90000,93600"),
        ("onset_ms,offset_sec", "90000,93.6"),
        ("startMs,endMs", "90000,93600"),
        ("Start (min),End (min)", "1.5,1.56"),
        ("Start (h),End (h)", "0.025,0.026"),
        ("Start (mm:ss),End (hh:mm:ss)", "01:30,00:01:33.6"),
        ("onset,duration", "90,3.6"),
        ("start_s,Duration (ms)", "90,3600"),
        ("start_s,end_s,duration", "90,93.6,600"),
        ("start_frame,end_frame,start,end", "2250,2340,90,93.6"),
        ("offset,start_s,end_s", "7,90,93.6"),
        ("start_ms,end_ms", '"90,000.0","93\N{NO-BREAK SPACE}600"'),
        ("start_ms,end_ms", '"90.000,0",9.36E4'),
    ],
)
def test_times_in_their_usual_spellings_and_units(read, header, cells):
    assert read(f"path,label,{header}\na.mp4,x,{cells}\n") == [("a.mp4@90-93.6", "x", "")]


def test_other_names_are_read_and_every_unused_column_is_named(read, capsys):
    rows = read("Video\n\nFile name,Class,Subject,Note,camera,\na.mp4,x,s1,hm,left,7\n")
    assert rows == [("a.mp4", "x", "s1")]
    said = capsys.readouterr().err
    assert "not used: 'Note', 'camera', column 6 (it has no name)." in said
    assert "'Subject' as group" in said
    assert read("file,path,subject,group,class,label\nb.mp4,a.mp4,s,g,c,x\n") == [
        ("a.mp4", "x", "g")
    ]
    assert "not used: 'file', 'subject', 'class'." in capsys.readouterr().err
    assert read("path,label,duration,to\na.mp4,x,12,Ann\n") == [("a.mp4", "x", "")]
    assert "not used: 'duration', 'to'." in capsys.readouterr().err


def test_other_sheets_name_their_unused_columns_too(tmp_path, capsys):
    (path := tmp_path / "about.csv").write_text("label,description,Second\na,b,c\n")
    assert read_sheet(path, ["label", "description"])[0]["description"] == "b"
    assert "not used: 'Second'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,start\na.mp4,1\n", "line 2: this is half a span.* no column is end_s"),
        ("path,Stop (s)\na.mp4,1\n", "half a span.* no column is start_s"),
        ("path,onset,offset\na.mp4,1,2\na.mp4,3,\n", "line 3: .*half a span.* 'offset' is empty"),
        ("path,start_s,end_s\na.mp4,,2\n", "half a span.* 'start_s' is empty"),
        ("path,start_s,duration\na.mp4,1,\n", "half a span.* 'duration' is empty"),
        ("path,start_frame,end_frame\na.mp4,1,9\n", "'start_frame' counts frames.* in seconds"),
        ("path,FrameOnset,FrameOffset\na.mp4,1,9\n", "counts frames.* in seconds"),
        ("path,start_s,Length (frames)\na.mp4,1,9\n", "counts frames.* in seconds"),
        ("path,start,end\na.mp4,00:00:01:12,00:00:02:00\n", "in seconds.* Frame numbers"),
        ("path;start_ms;end_ms\na.mp4;1.500;2.500\n", "'1.500' is ambiguous"),
        ("path,start_date,end_date\na.mp4,1,2\n", "'start_date' looks like 'start_s'"),
        ("path,Start,start,end\na.mp4,1,2,3\n", "has the column 'start' twice"),
        ("label,start_s,end_s\nx,1,2\n", "does not say which video"),
        ("path,label\n/cam1/a.mp4,x\n/cam2/a.mp4,x\n", "line 3: neither /cam1/a.mp4 nor /cam2"),
        ("a.mp4\t1.5\t2.5\tx\n", "has no header row"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(read, text, message):
    with pytest.raises(LowshotError, match=message):
        read(text)


def test_a_span_may_say_that_it_goes_to_the_end(read):
    assert read("path,start_s,end_s\na.mp4,5,end\nb.mp4,,\n") == [
        ("a.mp4@5-", "", ""),
        ("b.mp4", "", ""),
    ]


@pytest.mark.parametrize("text", ["recording\na.mp4\nb.mp4\n", "a.mp4\r\n\r\n./b.mp4\r\n"])
def test_a_list_of_recordings_needs_no_labels(read, text):
    assert read(text, labelled=True) == [("a.mp4", "", ""), ("b.mp4", "", "")]


def test_a_list_without_paths_is_about_the_given_video_or_its_namesake(read, tmp_path):
    assert read("label,start_s,end_s\nx,1,2\n", "b.csv") == [("b.mp4@1-2", "x", "")]
    assert read_list(tmp_path / "b.csv", tmp_path / "a.mp4")[0].clip_id == "a.mp4@1-2"


@given(st.integers(0, 10**8))
def test_every_notation_gives_the_same_time(ms):
    hours, minutes, seconds = ms // 3_600_000, ms // 60_000 % 60, ms % 60_000 / 1000
    clock = f"{hours}:{minutes:02}:{seconds:06.3f}"
    texts = (clock, clock.replace(".", ","), f"{hours}h {minutes} min {seconds}s", f"{ms} ms")
    assert {*map(parse_seconds, texts), parse_seconds(str(ms), 1e-3)} == {ms / 1000}


# BORIS


def table(header, *rows):
    return "".join(line.replace(",", "\t") + "\r\n" for line in (header, *rows))


OBSERVATION = "Observation id,Observation date,Description,Observation type,Source,Time offset (s)"
AGGREGATED = (
    f"{OBSERVATION},Coding duration,Media duration (s),FPS (frame/s),Subject,Observation duration "
    "by subject by observation,Behavior,Behavioral category,Behavior type,Start (s),Stop (s),"
    "Duration (s),Media file name,Image index start,Image index stop,Image file path start,"
    "Image file path stop,Comment start,Comment stop"
)
TABULAR = (
    f"{OBSERVATION},Media duration (s),FPS,Subject,Behavior,Behavioral category,Modifier #1,"
    "Behavior type,Time,Media file name,Image index,Image file path,Comment"
)
AGGREGATED_7 = (
    "Observation id,Observation date,Description,Media file,Total length,FPS,Subject,Behavior,"
    "Behavioral category,Modifiers,Behavior type,Start (s),Stop (s),Duration (s),Comment start"
)
TABULAR_7 = (
    "Observation id,day 1,,\n,,,\nMedia file(s),,,\nPlayer #1,a.mp4,,\nTime offset (s),10.0,,\n"
    "variable,value,,\nvideo,good,,\n\n"
    "Time,Media file path,Total length,FPS,Subject,Behavior,Behavioral category,Comment,Status"
)
THERE = "C:/Users/lab/videos"


def aggregated(subject, behavior, start, stop, files=("a.mp4",), lengths="60.000", offset="0.0"):
    source = "player #1:" + ";".join(f"{THERE}/{file}" for file in files) + "|player #2:c.mp4"
    kind, duration = ("POINT", "NA") if start == stop else ("STATE", stop - start)
    return (
        f"day 1,2024-05-01 10:00:00,,Media file,{source},{offset},50,{lengths}|60.000,25.000,"
        f"{subject},9,{behavior},Not defined,{kind},{start:.3f},{stop:.3f},{duration},"
        f"{THERE}/{files[0]},NA,NA,NA,NA,,"
    )


def tabular(subject, behavior, kind, time, modifier=""):
    return (
        f"day 1,2024-05-01 10:00:00,,Media file(s),player #1:/lab/a.mp4,-1.0,60.000,25.000,"
        f"{subject},{behavior},,{modifier},{kind},{time},/lab/a.mp4,7,NA,"
    )


@pytest.mark.parametrize(
    "text",
    [
        table(
            AGGREGATED,
            aggregated("m1", "groom", 1.5, 4),
            aggregated("No focal subject", "dig", 3, 6),
            aggregated("m1", "jump", 5, 5),
        ),
        table(
            TABULAR,
            tabular("m1", "groom", "START", 0.5),
            tabular("", "dig", "START", 2),
            tabular("m1", "groom", "STOP", 3),
            tabular("m1", "jump", "POINT", 4),
            tabular("", "dig", "STOP", 5),
        ),
        table(
            AGGREGATED_7,
            "day 1,2020-01-01,,a.mp4,60,25,m1,groom,,,STATE,1.500,4.000,2.500,",
            "day 1,2020-01-01,,a.mp4,60,25,No focal subject,dig,,,STATE,3.000,6.000,3.000,",
            "day 1,2020-01-01,,a.mp4,60,25,m1,jump,,,POINT,5.000,5.000,NA,",
        ),
        table(
            TABULAR_7,
            "11.500,a.mp4,60,25,m1,groom,,,START",
            "13.000,a.mp4,60,25,,dig,,,START",
            "14.000,a.mp4,60,25,m1,groom,,,STOP",
            "15.000,a.mp4,60,25,m1,jump,,,POINT",
            "16.000,a.mp4,60,25,,dig,,,STOP",
        ),
    ],
    ids=["aggregated", "tabular", "aggregated 7", "tabular 7"],
)
@pytest.mark.parametrize("separator", "\t,")
def test_the_exports_of_boris(read, capsys, text, separator):
    rows = read(text.replace("\t", separator))
    assert rows == [("a.mp4@1.5-4", "groom", "m1"), ("a.mp4@3-6", "dig", "")]
    said = capsys.readouterr().err
    assert "1 point events are left out" in said
    assert "'Behavioral category'" in said


def test_the_clock_of_boris_runs_on_from_file_to_file(read):
    playlist = {"files": ("a.mp4", "b.mp4"), "lengths": "60.000;30.000", "offset": "100"}
    rows = [aggregated("", "x", 158, 163, **playlist), aggregated("", "y", 170, 175, **playlist)]
    assert [row[:2] for row in read(table(AGGREGATED, *rows))] == [
        ("a.mp4@58-60", "x"),
        ("b.mp4@0-3", "x"),
        ("b.mp4@10-15", "y"),
    ]


def test_states_are_paired_by_subject_and_modifier(read):
    events = [("m1", "START", 0, "a"), ("m2", "START", 1, "a"), ("m1", "START", 2, "b")]
    events += [("m1", "STOP", 3, "b"), ("m2", "STOP", 4, "a"), ("m1", "STOP", 5, "a")]
    rows = read(table(TABULAR, *(tabular(who, "x", *rest) for who, *rest in events)))
    assert rows == [("a.mp4@1-6", "x", "m1"), ("a.mp4@2-5", "x", "m2"), ("a.mp4@3-4", "x", "m1")]


def test_retyped_cells_of_boris_still_pair(read):
    start = tabular("No\N{NO-BREAK SPACE}focal subject", "Café", "START", 1)
    stop = tabular("No focal subject", "cafe\u0301", "stop", 2)
    assert read(table(TABULAR, stop, start)) == [("a.mp4@2-3", "Café", "")]


def test_two_subjects_in_one_event_are_one_clip(read, capsys):
    rows = (aggregated(subject, "fight", 1, 2) for subject in ("m1", "m2"))
    assert read(table(AGGREGATED, *rows)) == [("a.mp4@1-2", "fight", "m1")]
    said = capsys.readouterr().err
    assert "several groups" in said
    assert "1 videos have more than one 'Subject'" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(TABULAR, tabular("", "x", "START", 1)), "line 2: .*START of 'x' has no STOP"),
        (table(TABULAR, tabular("", "x", "STOP", 1)), "line 2: .*STOP of 'x' has no START"),
        (table(TABULAR, tabular("", "x", "POINT", 1)), "a clip needs a start and a stop"),
        (table(AGGREGATED, aggregated("", "x", 1, 2, offset="")), "the time offset is ''"),
        (table(AGGREGATED_7, "live,,,LIVE,NA,NA,,x,,,STATE,1,2,1,"), "has no media file"),
        (
            table(AGGREGATED_7, *(f"o,,,{f}.mp4,90,25,,x,,,STATE,1,2,1," for f in "ab")),
            r"several files one after the other \(a.mp4, b.mp4\)",
        ),
        (
            table("Player #1,b.mp4\n" + TABULAR_7, "70,b.mp4,90,25,,x,,,START"),
            "several files one after the other",
        ),
    ],
)
def test_boris_exports_that_give_no_spans_are_refused(read, text, message):
    with pytest.raises(LowshotError, match=message):
        read(text)


# ELAN

MEDIA = '"#file:///C:/My films/{} -- offset: {}, duration: 00:01:00.000 / 60.000 / 60000"\n'
ELAN_FORMATS = {
    "hh:mm:ss.ms": lambda ms: (
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms % 60_000 / 1e3:06.3f}"
    ),
    "ss.msec": lambda ms: str(ms / 1000),
    "msec": str,
    "PAL": lambda ms: f"00:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}:{ms % 1000 // 40:02}",
}


@given(
    spans=st.dictionaries(st.integers(0, 4_000_000), st.integers(100, 90_000), min_size=1),
    formats=st.sets(st.sampled_from(list(ELAN_FORMATS))).filter(lambda names: names - {"PAL"}),
    lead=st.sampled_from([[], ["video"], ["gestures", ""], ["gestures", "Ann"]]),
    fields=st.sampled_from([2, 3]),
    separator=st.sampled_from("\t,"),
)
def test_elan_without_a_header_with_any_options(read, spans, formats, lead, fields, separator):
    text = MEDIA.format("a.mp4", 0) + "\n"
    for begin, length in spans.items():
        times = (begin, begin + length, length)[:fields]
        cells = [
            write(ms) for ms in times for name, write in ELAN_FORMATS.items() if name in formats
        ]
        text += separator.join([*lead, *cells, "wave"]) + "\n"
    ids = (f"a.mp4@{b / 1000:.12g}-{(b + length) / 1000:.12g}" for b, length in spans.items())
    assert read(text, "export.txt") == [(i, "wave", "".join(lead[1:])) for i in sorted(ids)]


@pytest.mark.parametrize(
    "text",
    [
        table(
            "t,,1.5,4.0,2.5,wave,a.eaf,/old/a.eaf",
            "t,,9.0,9.5,0.5,,a.eaf,/old/a.eaf",
            "t,,3.0,6.0,3.0,nod [a12],b.eaf,/old/b.eaf",
        ),
        table('"#a.eaf"', "t,,1500,4000,wave", "", '"#b.eaf"', "t,,3000,6000,nod"),
        table(
            "Begin Time - ss.msec,End Time - ss.msec,Duration - ss.msec,hands,head,File,File Path",
            "1.5,4.0,2.5,wave,,a.eaf,/old/a.eaf",
            "3.0,6.0,3.0,,nod,b.eaf,/old/b.eaf",
        ),
        table(
            "Temps de départ - msec,temps de fin - msec,Durée - msec,geste,File",
            "1500,4000,2500,wave,a.eaf",
            "3000,6000,3000,nod,b.eaf",
        ),
        table(
            "Begin.Time...ss.msec,End.Time...ss.msec,hands,File",
            "1.5,4,wave,a.eaf",
            "3,6,nod,b.eaf",
        ),
        MEDIA.format("a.mp4", 0)
        + table("wave,,1.5,4.0,", "")
        + MEDIA.format("b.wav", 0)
        + MEDIA.format("b.mp4", 1000)
        + table("nod,,2.0,5.0,"),
    ],
    ids=[
        "file columns",
        "file rows",
        "a column for each tier",
        "French",
        "saved by R",
        "tiers as classes",
    ],
)
def test_elan_exports_of_several_files(read, capsys, text):
    assert read(text, "export.txt") == [("a.mp4@1.5-4", "wave", ""), ("b.mp4@3-6", "nod", "")]
    assert ("times in milliseconds" in capsys.readouterr().err) == ("#a.eaf" in text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("t,,1.5,4.0,x"), "does not say which video"),
        (table("t,,1.5,4.0,x,c.eaf"), "line 1: there is not exactly one video named like c.eaf"),
        (MEDIA.format("a.mp4", 800) + table("t,,1.5,4.0,x"), "has an offset of 800 ms"),
        (table("t,,00:00:01:12,00:00:02:00,x,a.eaf"), "counts frames.* in seconds"),
        (table("t,,12,15,x,a.eaf"), "whole numbers are milliseconds"),
        (table("t,,1.5,4.0,x,a.eaf", "u,,1.5,4.0,y,a.eaf"), "line 2: .*export one tier"),
        (
            table(*["t,,1.5,4.0,2.5,x,a.eaf"] * 2, "t,,soon,4.0,2.5,x,a.eaf"),
            "line 3: .* is 'soon'",
        ),
    ],
)
def test_elan_exports_that_give_no_spans_are_refused(read, text, message):
    with pytest.raises(LowshotError, match=message):
        read(text, "export.txt")


@given(
    st.sampled_from(
        ["", AGGREGATED_7, TABULAR_7, "Begin Time - msec,End Time - msec,t", "clip,to"]
    ),
    st.lists(
        st.lists(
            st.sampled_from(
                [*'"\0# ', "", "1", "2.5", "0:03", "1e99", "a.mp4", "a.eaf", "START", "STOP", "NA"]
            ),
            max_size=13,
        ),
        max_size=4,
    ),
)
def test_any_export_is_read_or_refused(read, tmp_path, header, rows):
    try:
        read(table(header, *map(",".join, rows)), "a.tsv")
    except LowshotError as error:
        assert "a.tsv" in str(error)  # noqa: PT017
    else:
        clips = list_clips(tmp_path / "a.tsv")
        assert all(c.path and (c.end_s is None or c.end_s > (c.start_s or 0)) for c in clips)


# lowshot's own outputs

LABELS = ["clip", "label", "confidence", "review", "best_class", "nearest_example", "note"]
EVENTS = ["label", "start_s", "end_s", "confidence", "review", "nearest_example", "recording"]


def test_labels_csv_is_a_list(tmp_path, capsys):
    (tmp_path / "new").mkdir()
    for name in ("-a.mp4", "b@1-2.mp4", "cut.mp4"):
        (tmp_path / "new" / name).write_text(name)
    rows = [
        ["-a.mp4@0-2.5", "=fall", 0.9, "no", "=fall", "x.mp4", ""],
        ["b@1-2.mp4", "none", 0.5, "yes", "=fall", "x.mp4", ""],
        ["cut.mp4", "", 0.0, "yes", "", "", "the file is empty"],
    ]
    write_sheet(inside := tmp_path / "new/labels.csv", LABELS, rows)
    clips = read_source(inside, None)
    assert [(c.path, c.label, c.end_s) for c in clips if c.sha256] == [
        ("-a.mp4", "=fall", 2.5),
        ("b@1-2.mp4", "none", None),
    ]
    assert capsys.readouterr().err == (
        f"{inside}: 1 rows with an empty label are skipped, on the lines 4.\n"
    )

    write_sheet(outside := tmp_path / "labels.csv", LABELS, rows)
    with pytest.raises(LowshotError, match="Move it into the folder that was labelled"):
        read_source(outside, None)
    paths = ["new/-a.mp4", "new/b@1-2.mp4", "new/cut.mp4"]
    write_sheet(outside, [*LABELS, "path"], [[*row, p] for row, p in zip(rows, paths, strict=True)])
    assert [clip.key for clip in read_source(outside, None)] == [clip.key for clip in clips]


def test_events_csv_is_a_list(read, tmp_path, capsys):
    rows = [["fall", 0.0, 2.0, 0.9, "no", "x.mp4", "../a.mp4"]]
    rows += [["fall", 4.0, 5.5, 0.7, "yes", "x.mp4", "../a.mp4"]]
    write_sheet(path := tmp_path / "out/events.csv", EVENTS, rows)
    first, second = read_source(path, None)
    assert (first.clip_id, second.clip_id) == ("../a.mp4@0-2", "../a.mp4@4-5.5")
    assert first.sha256
    assert first.group == second.group
    assert capsys.readouterr().err == ""
    assert read(",".join(EVENTS)) == []


def test_a_users_empty_label_is_skipped_only_where_labels_are_asked_for(read):
    assert len(read(text := "path,label\na.mp4,x\nb.mp4,\n")) == 2
    assert read(text, labelled=True) == [("a.mp4", "x", "")]


@given(st.text("'=+-@\"a,;", min_size=1))
def test_any_cell_is_read_as_it_was_written(tmp_path, text):
    write_sheet(path := tmp_path / "a.csv", ["label", "n"], [[text, 1]])
    assert not path.read_text().splitlines()[1].removeprefix('"').startswith(tuple("=+-@"))
    assert read_sheet(path, ["label", "n"])[0]["label"] == text
