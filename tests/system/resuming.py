#!/usr/bin/env python3
"""Each real client writes a session, loses it in several ways, and resumes all of it after `restore`."""

import base64
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness import suite
from harness.xscriptd import Xscriptd
from rigs import claude_client, codex_client, copilot_client, gemini_client, opencode_client, pi_client
from rigs.headless import HOME, SHOP, ClientFailed
from rigs.mock_api import Json, MockApi

REPLY = "Done."
IMAGE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@dataclass
class Session:
    """A conversation with one client, and the turns that it ought to remember."""

    api: MockApi
    # Runs a turn with a prompt and flags, and returns the id of the session that took it.
    ask: Callable[..., str]
    # With the id, this resumes: as flags for `ask`, and as the command that `restore` must print.
    resume_flag: str
    resume_command: str
    transcripts: str = ""
    xscriptd: Xscriptd = field(default_factory=Xscriptd)
    id: str = ""
    prompts: list[str] = field(default_factory=list)
    # What the model was sent in the last turn.
    request: str = ""

    def begin(self, *flags: str) -> None:
        self.prompts = ["Remember PELICAN."]
        self.id = self.ask(self.prompts[0], *flags)
        self.go_on()

    def resumes_whole(self, prompt: str) -> bool:
        """Whether the model gets each prompt so far and its reply, once and in order, before `prompt`."""
        self.api.take_requests()
        if self.ask(prompt, *f"{self.resume_flag}{self.id}".split()) != self.id:
            return False
        requests = [json.dumps(request) for request in json.loads(self.api.take_requests())]
        self.request = max(requests, key=len, default="")
        turns = [text for earlier in self.prompts for text in (earlier, REPLY)]
        in_order = re.search(".*".join(map(re.escape, [*turns, prompt])), self.request)
        return in_order is not None and all(self.request.count(earlier) == 1 for earlier in self.prompts)

    def go_on(self) -> None:
        prompt = f"This is turn {len(self.prompts) + 1}."
        assert self.resumes_whole(prompt), f"not all of {self.prompts} is in {self.request[-3000:]}"
        self.prompts.append(prompt)

    def assert_state(self, expected: str) -> None:
        self.xscriptd.run("sync")
        states = self.xscriptd.states()
        assert states == {self.id: expected}, f"{states}, not {expected}"

    def transcript(self) -> Path:
        (path,) = HOME.glob(self.transcripts)
        return path


Loss = Callable[[Session], None]


def lose_and_restore(session: Session, deletion: Loss, *damages: Loss) -> None:
    """Each restored session gains a turn, which must outlive the next loss too."""
    session.assert_state("present")
    for loss in (deletion, *damages):
        print(f"  {loss.__name__}")
        state, flags = ("pruned", []) if loss is deletion else ("shrunk", ["--force"])
        loss(session)
        session.assert_state(state)
        with suppress(ClientFailed):
            assert not session.resumes_whole("Are you there?"), "the client has lost nothing"
        session.assert_state(state)

        said = session.xscriptd.run("restore", session.id, *flags)
        assert f"{session.resume_command}{session.id}" in said.replace("'", ""), said
        session.assert_state("present")
        session.go_on()
        session.assert_state("present")


def deleted(session: Session) -> None:
    session.transcript().unlink()


def emptied(session: Session) -> None:
    session.transcript().write_bytes(b"")


def cut_after_the_first_turn(session: Session) -> None:
    text = session.transcript().read_text()
    end = text.rindex("\n", 0, text.index(session.prompts[1]))
    session.transcript().write_text(text[: end + 1])


def header_gone(session: Session) -> None:
    _header, rest = session.transcript().read_bytes().split(b"\n", 1)
    session.transcript().write_bytes(rest)


def deleted_during_a_turn(session: Session) -> None:
    """The client goes on in a new file with no header. What it wrote just before was never archived."""
    transcript, reply = session.transcript(), session.api.reply

    def delete_and_reply(request: Json) -> Iterator[Json | str]:
        session.api.reply = reply
        transcript.unlink()
        yield from reply(request)

    session.api.reply = delete_and_reply
    assert session.resumes_whole("This turn is cut in two.")
    assert transcript.exists(), "the client wrote no more"


def buried(session: Session) -> None:
    """What Gemini CLI appends when an editor loads a session again within the minute of its start."""
    header, context = session.transcript().read_text().splitlines()[:2]
    with session.transcript().open("a") as file:
        print(header, json.dumps({"$set": {"messages": [json.loads(context)]}}), sep="\n", file=file)


def copilot_folder_deleted(_session: Session) -> None:
    shutil.rmtree(copilot_client.ROOT)


def parts_gone(_session: Session) -> None:
    opencode_client.query("DELETE FROM part")


def messages_gone(_session: Session) -> None:
    opencode_client.query("DELETE FROM session_message")


def first_prompt_gone(session: Session) -> None:
    opencode_client.query("DELETE FROM session_message WHERE data ->> 'text' = ?", session.prompts[0])


def in_opencode(client: opencode_client.OpenCode) -> Session:
    def ask(prompt: str, *flags: str) -> str:
        # Version 2 would make an empty session under an unknown id, which opencode.py covers.
        if client.version == 2 and "--session" in flags and not client.lists(flags[-1]):
            raise ClientFailed(f"OpenCode does not list {flags[-1]}")
        return client.ask(prompt, *flags)

    xscriptd = Xscriptd(variables=client.variables)
    return Session(client.api, ask, "--session ", "opencode --session ", xscriptd=xscriptd)


def deletion_by(client: opencode_client.OpenCode) -> Loss:
    def deleted_by_the_client(session: Session) -> None:
        client.run("session", "delete", session.id)

    return deleted_by_the_client


def undo_a_turn(client: opencode_client.OpenCode) -> None:
    """The mark that an undo leaves is gone at the next prompt, and here no scan comes in time to see it."""
    session = in_opencode(client)
    session.begin()
    undone = "Call it ALBATROSS."
    assert session.resumes_whole(undone)
    session.assert_state("present")
    client.undo(session.id, undone)
    session.go_on()
    assert undone not in session.request, "the client did not undo the turn"

    session.assert_state("present")
    shown = session.xscriptd.json("show", session.id)
    live = [it["text"] for it in shown if it["role"] == "human" and not it.get("abandoned")]
    assert live == session.prompts, live
    lose_and_restore(session, deletion_by(client))
    assert undone not in session.request, "the undone turn came back"
    assert session.xscriptd.json("search", "ALBATROSS")


def test_claude_code() -> None:
    client = claude_client.Claude()
    session = Session(client.api, client.ask, "--resume ", "claude --resume ", ".claude/projects/*/*.jsonl")
    session.begin()
    lose_and_restore(session, deleted, emptied, cut_after_the_first_turn)


def test_codex() -> None:
    client = codex_client.Codex()
    session = Session(client.api, client.ask, "resume ", "codex resume ", ".codex/sessions/**/*.jsonl")
    session.begin()
    lose_and_restore(session, deleted, emptied, header_gone)


def test_pi() -> None:
    client = pi_client.Pi()
    session = Session(client.api, client.ask, "--session ", "pi --session ", ".pi/agent/sessions/*/*.jsonl")
    session.begin()
    lose_and_restore(session, deleted, emptied, header_gone, deleted_during_a_turn)


def test_gemini() -> None:
    client = gemini_client.Gemini()
    session = Session(client.api, client.ask, "--resume ", "gemini --resume ", ".gemini/tmp/*/chats/*.jsonl")
    session.begin()
    lose_and_restore(session, deleted, buried, deleted_during_a_turn)


def test_copilot() -> None:
    client = copilot_client.Copilot({"PELICAN": {"bash": {"command": "echo HERON", "description": "Print"}}})
    transcripts = ".copilot/session-state/*/events.jsonl"
    session = Session(client.api, client.ask, "--resume=", "copilot --resume=", transcripts)
    session.begin()
    lose_and_restore(session, copilot_folder_deleted, emptied, deleted_during_a_turn)
    assert "HERON" in session.request


def test_opencode_1() -> None:
    client = opencode_client.OpenCode(1)
    session = in_opencode(client)
    session.begin()
    lose_and_restore(session, deletion_by(client), parts_gone)


def test_opencode_2() -> None:
    client = opencode_client.OpenCode(2)
    session = in_opencode(client)
    session.begin()
    lose_and_restore(session, deletion_by(client), first_prompt_gone, messages_gone)


def test_an_undo_in_opencode_1_is_no_loss() -> None:
    undo_a_turn(opencode_client.OpenCode(1))


def test_an_undo_in_opencode_2_is_no_loss() -> None:
    undo_a_turn(opencode_client.OpenCode(2))


def test_images_that_opencode_2_keeps_apart_come_back() -> None:
    script = {"PELICAN": {"read": {"path": "logo.png"}}}
    client = opencode_client.OpenCode(2, script, experimental={"media_blob": True})
    SHOP.mkdir()
    (SHOP / "logo.png").write_bytes(base64.b64decode(IMAGE))
    session = in_opencode(client)
    session.begin("--file", "logo.png")
    assert session.request.count(IMAGE) == 2, "one is attached, and one is the result of a tool"
    assert opencode_client.query("SELECT count(*) FROM blob") == [(1,)]

    (SHOP / "logo.png").unlink()
    lose_and_restore(session, deletion_by(client))
    assert session.request.count(IMAGE) == 2


if __name__ == "__main__":
    suite.main(tools=["claude", "codex", "copilot", "gemini", "node22", "opencode1", "opencode2", "pi"])
