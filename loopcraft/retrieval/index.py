"""Search a set of documents with BM25, through a tantivy index that is kept on disk.

The index is a cache, and is deleted freely. When a document changes, only that one is read and
split again, but the index is written afresh. Its scores therefore depend on the documents alone,
and not on the order in which they were edited.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import Protocol

import tantivy
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from judges.rubric.sources import Passage
from loopcraft.errors import UsageError
from loopcraft.retrieval.splitting import split_document
from loopcraft.retrieval.terms import language_of, passage_terms, query_terms

MAX_DOCUMENTS = 50_000
MAX_CHARACTERS = 100_000_000
# Raise this when splitting or terms change, so that every index is built again.
_FORMAT = 2
_UNUSED_SECONDS = 30 * 24 * 3600
_PASSAGE = TypeAdapter(Passage)


class Corpus(Protocol):
    """The documents that a retriever searches."""

    @property
    def key(self) -> str:
        """Return what tells this set of documents from others."""

    def fingerprint(self) -> str:
        """Return, quickly, a text that changes whenever `versions` would."""

    def versions(self) -> Mapping[str, str]:
        """Return, for each document's name, a text that changes whenever the document does."""

    def read(self, name: str) -> str:
        """Return a document's text, or raise UsageError."""


@dataclass(frozen=True)
class SearchResult:
    passages: list[Passage]
    # How many documents were searched, and why each of the others could not be read.
    documents: int
    skipped: list[str]


@dataclass(frozen=True)
class _Entry:
    """A document as it was split, with each passage's terms, or why it could not be read."""

    version: str
    characters: int = 0
    language: str = "en"
    passages: list[tuple[Passage, str]] = field(default_factory=list)
    problem: str = ""


@dataclass(frozen=True)
class _Summary:
    """What a search needs to know about an index. It is written last, so it marks a whole one."""

    fingerprint: str
    contents: str
    languages: list[str]
    documents: int
    skipped: list[str]
    # The name of tantivy's folder, and the size of its files.
    segments: str
    size: int


_ENTRIES, _SUMMARY = TypeAdapter(dict[str, _Entry]), TypeAdapter(_Summary)


def search(corpus: Corpus, query: str, count: int, cache: Path) -> SearchResult:
    """Return the best passages of the documents as they are now. Raises UsageError."""
    index = _Index(cache / _digest(f"{_FORMAT} {corpus.key}"))
    fingerprint = corpus.fingerprint()
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _lock(index.folder):
            with suppress(OSError, ValueError):
                return index.search(index.update(corpus, fingerprint), query, count)
            # The files may be damaged, so start again from the documents.
            shutil.rmtree(index.folder, ignore_errors=True)
            return index.search(index.update(corpus, fingerprint), query, count)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot write the search index in {cache}: {error}. If the disk is full, free some "
            "space."
        ) from None


class _Index:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._summary, self._entries = folder / "summary.json", folder / "entries.json"

    def search(self, summary: _Summary, query: str, count: int) -> SearchResult:
        # Check first, because tantivy panics on a file that was cut short.
        if _total_bytes(self.folder / summary.segments) != summary.size:
            raise ValueError("its files are incomplete")
        index = tantivy.Index.open(str(self.folder / summary.segments))
        searcher, schema = index.searcher(), index.schema
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(schema, "terms", term, "freq"))
            for term in query_terms(query, summary.languages)
        ]
        hits = searcher.search(tantivy.Query.boolean_query(clauses), count, count=False).hits
        passages = [_PASSAGE.validate_json(searcher.doc(at)["passage"][0]) for _, at in hits]
        self._summary.touch()
        return SearchResult(passages, summary.documents, summary.skipped)

    def update(self, corpus: Corpus, fingerprint: str) -> _Summary:
        """Bring the index up to date with the documents."""
        old = _SUMMARY.validate_json(self._summary.read_bytes()) if self._summary.exists() else None
        if old and old.fingerprint == fingerprint:
            return old
        versions = dict(sorted(corpus.versions().items()))
        if corpus.fingerprint() != fingerprint:
            # It changed meanwhile. If that were undone, the old one would vouch for these versions.
            fingerprint = ""
        contents = _digest(repr(versions))
        if old and old.contents == contents:
            summary = replace(old, fingerprint=fingerprint)
        else:
            entries = self._read_entries(corpus, versions).values()
            segments = self._write_segments(entries)
            skipped = [entry.problem for entry in entries if entry.problem]
            languages = sorted({entry.language for entry in entries})
            searched = len(entries) - len(skipped)
            summary = _Summary(
                fingerprint,
                contents,
                languages,
                searched,
                skipped,
                segments.name,
                _total_bytes(segments),
            )
        self._summary.write_bytes(_SUMMARY.dump_json(summary))
        return summary

    def _read_entries(self, corpus: Corpus, versions: Mapping[str, str]) -> dict[str, _Entry]:
        known = _ENTRIES.validate_json(self._entries.read_bytes()) if self._entries.exists() else {}
        entries = _read_changed(corpus, versions, known)
        self.folder.mkdir(exist_ok=True)
        self._entries.write_bytes(_ENTRIES.dump_json(entries))
        return entries

    def _write_segments(self, entries: Iterable[_Entry]) -> Path:
        self._summary.unlink(missing_ok=True)
        for old in self.folder.glob("tantivy-*"):
            shutil.rmtree(old, ignore_errors=True)
        # Use a new name, because a thread of tantivy's reads a folder for a moment after a search.
        segments = Path(mkdtemp(prefix="tantivy-", dir=self.folder))
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        schema.add_bytes_field("passage", stored=True)
        # One thread keeps the passages in order, which decides between equal scores.
        writer = tantivy.Index(schema.build(), str(segments)).writer(num_threads=1)
        for passage, terms in (pair for entry in entries for pair in entry.passages):
            document = tantivy.Document(terms=terms)
            document.add_bytes("passage", _PASSAGE.dump_json(passage))
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        _remove_unused(self.folder.parent)
        return segments


def _total_bytes(folder: Path) -> int:
    return sum(entry.stat().st_size for entry in os.scandir(folder))


def _read_changed(
    corpus: Corpus, versions: Mapping[str, str], known: Mapping[str, _Entry]
) -> dict[str, _Entry]:
    advice = "Choose fewer with a narrower pattern."
    if len(versions) > MAX_DOCUMENTS:
        raise UsageError(
            f"{len(versions):,} documents match; the limit is {MAX_DOCUMENTS:,}. {advice}"
        )
    entries, characters = {}, 0
    for name, version in versions.items():
        entry = known.get(name)
        is_current = entry and entry.version == version and not entry.problem
        entries[name] = entry if entry and is_current else _read_entry(corpus, name, version)
        if (characters := characters + entries[name].characters) > MAX_CHARACTERS:
            raise UsageError(f"The documents have over {MAX_CHARACTERS:,} characters. {advice}")
    return entries


def _read_entry(corpus: Corpus, name: str, version: str) -> _Entry:
    try:
        text = corpus.read(name)
    except UsageError as error:
        return _Entry(version, problem=str(error))
    language, title = language_of(text), PurePosixPath(name).stem
    passages = [
        (p, " ".join(passage_terms(f"{title} {p.heading} {p.text}", language)))
        for p in split_document(name, text)
    ]
    return _Entry(version, len(text), language, passages)


def _remove_unused(cache: Path) -> None:
    for summary in cache.glob("*/summary.json"):
        with suppress(OSError, Timeout):
            if time.time() - summary.stat().st_mtime > _UNUSED_SECONDS:
                with _lock(summary.parent, timeout=0):
                    shutil.rmtree(summary.parent)


def _lock(folder: Path, timeout: float = -1) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout, poll_interval=0.01)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
