"""The secrets here are made when the tests run, so that no scanner finds one in the source."""

import base64
import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.privacy.secrets import redact, redact_all
from tests.support.other_agents import Chat, Rollout
from tests.support.reading import piece_of, write_lines
from tests.support.transcripts import Transcript

RANDOM = random.Random(4)
ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, alphabet=ALPHANUMERIC):
    return "".join(RANDOM.choices(alphabet, k=length))


def planted(template, secret):
    return template.format(secret), secret


def web_token(claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


PEM = "-----{} RSA PRIVATE KEY-----"
TOKEN_START = f"{web_token({'alg': 'HS256'})}.{web_token({'sub': 12})}"
SECRETS = {
    "Anthropic key": planted("sk-ant-api03-{}AA", noise(93)),
    "OpenAI key": planted("sk-proj-{}", noise(48)),
    "AWS key id": planted("AKIA{}", noise(16, string.ascii_uppercase + "234567")),
    "AWS secret": planted("aws_secret_access_key = {}", noise(38) + "a1"),
    "GitHub token": planted("ghp_{}", noise(36)),
    "GitHub fine-grained token": planted("github_pat_{}", f"{noise(22)}_{noise(59)}"),
    "GitLab token": planted("glpat-{}", noise(20)),
    "Slack token": planted("xoxb-{}", f"{noise(12, string.digits)}-{noise(24)}"),
    "Stripe key": planted("sk_live_{}", noise(24)),
    "Google key": planted("AIza{}", noise(35)),
    "npm token": planted("npm_{}", noise(36)),
    "Hugging Face token": planted("hf_{}", noise(34)),
    "SendGrid key": planted("SG.{}", f"{noise(22)}.{noise(43)}"),
    "JSON web token": planted(TOKEN_START + ".{}", noise(43)),
    "private key": planted(f"{PEM.format('BEGIN')}\n{{}}\n{PEM.format('END')}", noise(64)),
    "private key, cut short": planted(f"{PEM.format('BEGIN')}\n{{}}", noise(64)),
    "password in a URL": planted("postgres://shop:{}@db.internal/shop", noise(14)),
    "bearer header": planted("Authorization: Bearer {}", noise(32)),
    "basic header": planted('"Authorization": "Basic {}"', noise(24)),
    "curl user": planted("curl -s -u admin:{} localhost", noise(10)),
    "environment variable": planted("DB_PASSWORD={}", noise(12, string.ascii_lowercase)),
    "quoted setting": planted('api_key = "{}"', noise(20)),
    "quoted variable": planted('export SHOP_KEY="{}"', noise(20)),
    "password with spaces": planted("password: 'a b {}'", noise(9, string.ascii_lowercase)),
    "URL password with an at": planted("postgres://shop:abc@{}@db.internal/shop", noise(9)),
    "URL password with a slash": planted("postgres://shop:abc/{}@db.internal/shop", noise(9)),
    "mysql flag": planted("mysql -uroot -p{} shop", noise(10)),
    "sshpass flag": planted("sshpass -p {} ssh box", noise(10)),
    "connection string": planted("Server=db;Uid=sa;Pwd={};", noise(10)),
    "cookie": planted("Cookie: theme=dark; session={}", noise(24)),
    "password in prose": planted("the password is {}", noise(9) + "x7"),
    "quoted password in prose": planted('the password is "{}"', noise(9, string.ascii_lowercase)),
    "name with a suffix": planted("MAIL_PASSWORD_LIVE={}", noise(9, string.ascii_lowercase)),
    "name and value as fields": planted('{{"name": "CI_TOKEN", "value": "{}"}}', noise(24)),
    "weak name, random value": planted("the key: {}", noise(32)),
    "option of a program": planted("redis-cli -h cache -a {} info", noise(10)),
    "another language": planted("senha: {}", noise(9) + "x7"),
}  # fmt: skip
EVERY_SECRET = "\n".join(text for text, _ in SECRETS.values())
HARMLESS = [
    "export API_TOKEN=$CI_TOKEN and DB_PASSWORD=${DB_PASSWORD}",
    'password = os.environ["DB_PASSWORD"]; token = lexer.next_token()',
    "The token is expired, so the secret rotation failed: see tokens.py:120",
    "git checkout 3f2d1cb9a7e04b5c8d6f1a2b3c4d5e6f7a8b9c0d in task-3f2d1cb9a7e04b5c8d6f1a2b3c4d",
    "https://example.com:8080/path and git@example.com:shop/cart.git",
    "mysql -P3306 -p shop; find . -print; PWD=/srv/shop; http://localhost:5173/@vite/client",
    'file://C:/shop/node_modules/pg@8 and input("Password: ")',
    "Take the spacing token gap-200; secretName: shop-tls-2; password_file: /run/db1",
    "Rows are identified by slug, with cache_key=9f8a7b6c5d4e3f2a1b0c",
    "max_tokens: 4096, sort key = created_at2",
    f"The file starts with {PEM.format('BEGIN')[5:]} and is unreadable.",
]


def leaked(text):
    return [kind for kind, (_, secret) in SECRETS.items() if secret in text]


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_removed_wherever_it_stands(kind):
    text = SECRETS[kind][0]
    for whole in (text, f"密钥{text}。", json.dumps({"a": f"x\n{text}"}), "a\0" * 300 + f" {text}"):
        assert leaked(redact(whole)) == [], whole
        assert redact(redact(whole)) == redact(whole)


def test_nine_in_ten_of_the_public_cases_come_out_right(shared):
    if not (path := shared / "cases/secrets.tsv").exists():
        pytest.skip("../shared has no cases/secrets.tsv")
    hidden, unchanged = [], []
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        kind, text = line.split("\t")
        text = text.replace("<LF>", "\n").replace("<TAB>", "\t")
        if kind == "harmless":
            unchanged.append(redact(text) == text)
            continue
        length = int(kind.split()[0]) if kind[0].isdigit() else 12
        secret = noise(length, "0123456789abcdef" if "hex" in kind else ALPHANUMERIC)
        hidden.append(secret not in redact(text.replace("§", secret)))
    assert sum(hidden) >= 0.9 * len(hidden)
    assert sum(unchanged) >= 0.9 * len(unchanged)


@pytest.mark.parametrize("prefix", ["gho_", "ghu_", "ghs_", "ghr_", "ASIA", "rk_test_", "xai-"])
def test_each_prefix_of_a_shape_gets_past_the_screen(prefix):
    secret = "A" * (16 if prefix == "ASIA" else 40)  # Too dull for any rule but the shape.
    assert secret not in redact(f"use {prefix}{secret} here")


@pytest.mark.parametrize(
    "password", ["Winter.Snow2024", "john.doe99", "Winter.Snow", "Kx9(mQ2vLp", "Kx[9m]Q2vLp"]
)
@pytest.mark.parametrize(
    "place",
    ["DB_PASSWORD={}", "mysql -p{} shop", 'run -e "DB_PASSWORD={}"', "up --password={}\nls"],
)
def test_a_dot_or_a_bracket_does_not_make_a_password_code(place, password):
    assert redact(place.format(password)) == place.format("[redacted]")


@pytest.mark.parametrize("place", ["password: {}", "the password is {}."])
def test_a_dotted_password_with_a_number_is_hidden_where_code_could_stand(place):
    assert redact(place.format("Winter.Snow2024")) == place.format("[redacted]")


@pytest.mark.parametrize(
    "code",
    [
        "config.password",
        "account.password2",
        "settings.DB_MAIN",
        "process.env.PG16",
        "$VAR",
        "argv[1]",
        "secrets.token_hex(32)",
        'base64.b64decode(b"abc")',
        "pbkdf2(word, salt)",
        'vault2.read(name="db")',
        "read2(\n",
    ],
)
@pytest.mark.parametrize("place", ["DB_PASSWORD={}", "password = {}"])
def test_code_in_a_passwords_place_stays(place, code):
    assert redact(place.format(code)) == place.format(code)


def test_a_name_in_another_script_is_known():
    assert redact(f"пароль: {noise(9)}x7") == "пароль: [redacted]"


def test_the_words_round_a_secret_stay():
    text = f"Use é {SECRETS['GitHub token'][0]}, then {SECRETS['private key, cut short'][0]}. Done"
    assert redact(text) == "Use é [redacted], then [redacted]. Done"


@pytest.mark.parametrize("text", HARMLESS)
def test_code_and_prose_about_secrets_are_left_alone(text):
    assert redact(text) == text


@given(
    st.lists(st.sampled_from([*HARMLESS, "", "token =", PEM.format("BEGIN")[:-3]]), max_size=100),
    st.sampled_from([text for text, _ in SECRETS.values()]),
    st.integers(0, 100),
)
def test_a_text_is_redacted_alike_whatever_it_is_batched_with(others, secret, at):
    texts = [*others[:at], secret, *others[at:]]
    assert list(redact_all(texts)) == [redact(text) for text in texts]


@pytest.mark.parametrize(
    "unit",
    [
        "eyJ",
        "eyJaaaaaaaa.",
        "://a:",
        "token ",
        "password",
        "curl ",
        "mysql ",
        "sk-",
        "echo ",
        "pw=$",
        " ",
        "-----BEGIN ",
    ],
)
def test_huge_repetitive_text_is_scanned_to_its_end(unit):
    """A pattern that backtracks would take minutes here."""
    assert leaked(redact(unit * (300_000 // len(unit)) + "\n" + EVERY_SECRET)) == []


def test_a_secret_where_text_is_clipped_leaves_no_half(tmp_path):
    text, secret = SECRETS["SendGrid key"]
    transcript = Transcript(tmp_path).shell("make", f"{'x ' * 480}{text} {'y ' * 9000}", True)
    assert secret[:12] not in piece_of(transcript.path).events[-1].text


def plant_everywhere(folder):
    rule = f"No, never do that again. Always use these:\n{EVERY_SECRET}"
    for session_id in ("s1", "s2"):
        transcript = Transcript(folder, session_id).prompt(rule).reply(EVERY_SECRET)
        for text, _ in SECRETS.values():
            transcript.thinking(text).call("mcp__vault", {"note": text})
            transcript.shell(text, f"Exit code 127\nbash: vault: command not found\n{text}", True)
        transcript.rejection("deploy", rule).compaction(EVERY_SECRET).prompt("Go on.")
    # These are still in the reader's state when the file ends.
    rows = [{"operation": name, "content": rule} for name in ("enqueue", "enqueue", "remove")]
    write_lines(folder / "queued.jsonl", [{"type": "queue-operation", **row} for row in rows])
    Rollout().prompt(rule).shell("env", EVERY_SECRET, 1).save(folder)
    Chat().message("user", rule).message("gemini", EVERY_SECRET).save_document(folder)


def test_planted_secrets_reach_neither_the_home_nor_a_model(tmp_path, rowen, home, query, model):
    plant_everywhere(tmp_path)
    model.script = empty_reply
    result = rowen("harvest", tmp_path, "--model", model.spec)
    assert result.code == 0, result.err

    tables = query("SELECT table_name FROM duckdb_tables()")
    places = {
        "tables": repr([query(f'SELECT * FROM "{name}"') for (name,) in tables]),
        "requests": repr([asked.body for asked in model.requests]),
        "output": result.out + result.err,
    }
    for path in filter(lambda path: path.is_file(), home.config.parent.rglob("*")):
        places[str(path)] = path.read_bytes().decode(errors="replace")
    assert "[redacted]" in places["tables"]
    assert "[redacted]" in places["requests"]
    assert {place: leaked(text) for place, text in places.items() if leaked(text)} == {}


def empty_reply(asked):
    return {
        name: [] for name in asked.body["response_format"]["json_schema"]["schema"]["properties"]
    }


def test_a_sentence_about_a_login_hides_no_later_argument():
    assert redact("Fix the login page, then mkdir -p build").endswith("build")
    assert redact("docker login registry -u me -p maple").endswith("[redacted]")
