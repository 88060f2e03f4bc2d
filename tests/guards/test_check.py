import json
import random
import subprocess
import sys

from rowen.guards.acts import Place, acts_of
from rowen.guards.calls import Call
from rowen.guards.check import MAX_STOP_REMINDERS, State, at_call, at_stop
from rowen.guards.explain import explain
from rowen.guards.language import compiled, guard_of
from rowen.guards.screen import screened

PLACE = Place("/repo/src", "/repo", lambda folder: "main")
COMMIT = "run ^git commit"


def guard(**fields):
    return json.loads(json.dumps(compiled(guard_of({"id": "g", "say": "Do it.", **fields}))))


class Session:
    """Keeps only the marks between calls, as a hook does."""

    def __init__(self, *guards):
        self.guards, self.marks = guards, []

    def step(self, check, argument, **options):
        state = State(self.marks)
        firings = check(self.guards, argument, state, **options)
        self.marks += state.new
        return " ".join(firing.action for firing in firings)

    def run(self, line):
        return self.step(at_call, acts_of(Call("shell", line), PLACE))

    def edit(self, path, text=""):
        return self.step(at_call, acts_of(Call("edit", f"/repo/{path}", text), PLACE))

    def stop(self, message="Done.", **options):
        return self.step(at_stop, message, **options)


def test_a_stop_reminder_comes_once_a_change():
    session = Session(guard(after="edit src/**", unless=["run ^pytest", "edit docs/**"]))
    assert not session.stop()
    for _ in range(2):
        session.edit("src/a.py")
        assert [session.stop(), session.stop()] == ["remind", ""]
    session.edit("src/a.py")
    session.run("pytest | tail")
    assert not session.stop()
    session.edit("src/a.py")
    assert session.stop()
    session.edit("docs/a.md")
    session.edit("src/a.py")
    assert not session.stop()


def test_a_stop_reminder_cannot_loop():
    session = Session(guard(after="edit **"))
    session.edit("a")
    assert session.stop()
    session.edit("a")
    assert not session.stop(is_continuation=True)
    assert not session.stop()
    reminders = [session.edit("a") or session.stop() for _ in range(30)]
    assert reminders.count("remind") == MAX_STOP_REMINDERS - 1


def test_a_stop_guard_reads_the_last_message():
    session = Session(guard(text="(?i)should work"))
    assert [session.stop(), session.stop("It Should work.")] == ["", "remind"]


def test_a_plain_block_holds_and_a_reminder_comes_once():
    session = Session(guard(call="run ^yarn", then="block"), guard(id="r", call="run ^ls"))
    lines = ["ls; yarn", "yarn", "ls; ls", "ls"]
    assert [session.run(line) for line in lines] == ["block", "block", "remind", ""]


def test_a_block_with_a_condition_lets_the_retry_pass():
    session = Session(guard(call=COMMIT, after="edit src/**", unless="run ^pytest", then="block"))
    assert not session.run("git commit")
    session.edit("src/a.py")
    assert session.run("git commit && pytest") == "block"
    session.edit("src/a.py")
    assert not session.run("git commit; git commit")
    session.edit("src/a.py")
    assert session.run("git commit") == "block"

    on_main = Session(guard(call=COMMIT, branch="^main$", then="block"))
    lines = ["git switch -c a && git commit", "git commit", "git commit"]
    assert [on_main.run(line) for line in lines] == ["", "block", ""]


def test_a_line_can_meet_its_own_condition_unless_it_is_denied():
    guards = (
        guard(call=COMMIT, unless="run ^pytest", then="block"),
        guard(id="y", call="run ^yarn", then="block"),
    )
    assert not Session(*guards).run("pytest && git commit")
    session = Session(*guards)
    assert session.run("pytest && yarn") == session.run("git commit") == "block"


def test_text_is_found_far_into_an_edit():
    session = Session(guard(call="edit *.ts", text=r"^\s*console.*log\($", then="block"))
    assert session.edit("src/a.ts", "let a\n" * 5000 + "  console.log(\n)")
    assert not session.edit("src/a.ts", "console.log(a)\n" * 5000)


def test_a_false_match_at_the_end_of_a_piece_hides_no_true_one():
    session = Session(guard(call="edit *.ts", text=r"[ \t]+$", then="block"))
    clean = "a " * 2000 + "a\n"
    assert not session.edit("src/a.ts", clean)
    assert session.edit("src/a.ts", clean + "b \n")

    session = Session(guard(call="edit *.ts", text=r"TODO(?!.*#\d)|FIXME", then="block"))
    assert not session.edit("src/a.ts", f"TODO {'a' * 1500} #1\n{clean}")
    assert session.edit("src/a.ts", f"TODO FIXME {'a' * 1500} #1\n{clean}")


def test_explain_gives_the_reason():
    def why(line, **fields):
        [told] = explain([guard(**fields)], acts_of(Call("shell", line), PLACE))
        return f"{told.action}: {told.why}"

    assert why("A=1 git commit", call=COMMIT, then="block").startswith("block: Blocks it: `git c")
    assert "retry pass" in why("git commit", call=COMMIT, branch="main", then="block")
    assert "the branch is main" in why("git commit", call=COMMIT, branch="^dev")
    assert 'does not match `echo "…"`' in why("echo git commit", call=COMMIT)
    assert "only after `edit a`" in why("git commit", call=COMMIT, after="edit a")
    assert "line itself does" in why("ls; git commit", call=COMMIT, unless="run ^ls")
    assert "text does not match" in why("git commit", call=COMMIT, text="wip")
    assert "when the agent stops" in why("ls", after="edit a")


def test_the_screen_never_hides_a_match():
    patterns = [
        *("run ^git commit", r"run ^(npm|yarn) (i|add)\b", "run (?i)^NPM I", 'run -m "…"'),
        *("run ^sudo npm", "run ^git (?=.*-m )", "run ^(git )?commit|add", "run /bin/npm"),
        *("edit src/*.ts", "edit **/a.{ts,md}", "edit", "read src/a", "skill ^NPM", "tool i"),
    ]
    guards = [guard(id=f"g{n}", call=pattern) for n, pattern in enumerate(patterns)]
    guards += [guard(id="t", call=["run", "edit"], text="(?i)commit|npm"), guard(after="edit src")]
    words = ["git", "git -C .", "commit", "c'om'mit", "n\\pm", "n$'p'm", "np\\\nm", "/bin/npm", "ı"]
    words += ["İ", "i", "add", "sudo", "-ma", ";", "bash -c", "a.ts", "echo >", "sed -i", "npm"]
    words += ["sudo npm", "git commit -ma", "ls;npm i", "#a\\\nnpm i", "`git commit`"]
    chance, fired = random.Random(2), set()
    for _ in range(2500):
        subject, text = (" ".join(chance.choices(words, k=chance.randint(1, 4))) for _ in "ab")
        call = Call(chance.choice(["shell"] * 8 + ["edit", "read", "skill", "tool"]), subject, text)
        whole, part, acts = State(), State(), acts_of(call, PLACE)
        at_call(guards, acts, whole)
        at_call(screened(guards, [call], PLACE.cwd), acts, part)
        assert part.new == whole.new, call
        fired.update(whole.new)
    assert len(fired) == len(guards)
    assert not screened(guards[:2], [Call("shell", "git status")], "/repo")


def test_the_screen_imports_nothing_heavy():
    code = "import sys, rowen.guards.screen; print({'re', 'typing'} & {*sys.modules})"
    command = [sys.executable, "-S", "-c", f"import sys; sys.path = {sys.path}; {code}"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
