"""Runs transforms with the vendor's own client against `serve`: vendor_client.py URL TOKEN."""

import sys

from gwenlake import Gwenlake
from gwenlake.transforms import Connection, Input, Output, transform, transform_df

client = Gwenlake(base_url=sys.argv[1], api_key=sys.argv[2])
project = next(p["id"] for p in client.projects.list() if p["alias"] == "p")
KINDS = {"distinct": "iceberg", "adults": "files", "events_clean": "iceberg", "thumbnails": "files"}
for slug, kind in KINDS.items():
    client.datasets.create({"name": slug, "project_id": project, "type": kind})


@transform(users=Input("p.users"), distinct=Output("p.distinct"))
def dedupe(users, distinct):
    distinct.write_dataframe(users.dataframe().drop_duplicates(), mode="replace")


@transform_df(users=Input("p.distinct"), adults=Output("p.adults"))
def adults(users):
    return users[users["age"] >= 18].assign(name_upper=lambda rows: rows["name"].str.upper())


@transform(events=Input("p.events"), clean=Output("p.events_clean"))
def in_chunks(events, clean):
    assert events.rows == 2500
    pages = events.iter_dataframes(chunk_size=1100, order_by="id")
    clean.write_dataframes((page[page["valid"]] for page in pages), mode="replace")


@transform(scans=Input("p.scans"), share=Connection("p.share"), thumbnails=Output("p.thumbnails"))
def files(scans, share, thumbnails):
    source, target = scans.filesystem(), thumbnails.filesystem()
    pictures = source.ls(glob="**/*.png")
    assert len(pictures) == 2
    for entry in pictures:
        with target.open("thumbs/" + entry["path"], "wb") as out:
            out.write(source.read(entry["path"]).upper())
    assert [entry["path"] for entry in share.filesystem().ls(glob="**/*.pdf")] == ["in/a.pdf"]
    assert share.filesystem().read("in/a.pdf", offset=2, length=3) == b"234"


# Twice, so that each also replaces what it wrote.
for step in [dedupe, adults, in_chunks, files] * 2:
    step(client)
