"""Every credential here is assembled at run time, and opens nothing."""

import json
import random
import string

import pytest

from policies.detectors import detect, redact_credentials

ALNUM = string.ascii_letters + string.digits


def noise(length, alphabet=ALNUM):
    return "".join(random.Random(length).choices(alphabet, k=length))


def hexadecimal(length):
    return noise(length, "0123456789abcdef")


def pem(kind, body):
    return f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----"


PRIVATE = "PRIVATE" + " KEY"
KEYS = [
    ("memsteward_key", "msk_" + noise(42) + "-"),
    ("memsteward_key", "mst_" + "_" + noise(42)),
    ("aws_access_key", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
    ("aws_access_key", "ASIA" + noise(16, string.ascii_uppercase + "234567")),
    ("aws_bedrock_key", "ABSK" + noise(120)),
    ("google_api_key", "AIza" + noise(35)),
    ("google_oauth", "ya29." + noise(90)),
    ("google_oauth", "GOCSPX-" + noise(28)),
    ("google_oauth", "1//0" + noise(60)),
    ("azure_client_secret", "abc8Q~" + noise(34)),
    ("github_token", "ghp_" + noise(36)),
    ("github_token", "github_pat_" + noise(22) + "_" + noise(59)),
    ("gitlab_token", "glpat-" + noise(20)),
    ("slack_token", "xoxb-" + "1234567890-1234567890123-" + noise(24)),
    ("stripe_key", "sk_live_" + noise(24)),
    ("stripe_key", "whsec_" + noise(32)),
    ("anthropic_key", "sk-ant-" + "api03-" + noise(40) + "_-" + noise(53)),
    ("openai_key", "sk-" + noise(48)),
    ("openai_key", "sk-proj-" + noise(7) + "_" + noise(90)),
    ("hugging_face_token", "hf_" + noise(34, string.ascii_letters)),
    ("groq_key", "gsk_" + noise(52)),
    ("xai_key", "xai-" + noise(80)),
    ("perplexity_key", "pplx-" + noise(48)),
    ("replicate_token", "r8_" + noise(37)),
    ("nvidia_key", "nvapi-" + noise(64)),
    ("pinecone_key", "pcsk_" + noise(70)),
    ("langsmith_key", "lsv2_pt_" + hexadecimal(32) + "_" + hexadecimal(10)),
    ("npm_token", "npm_" + noise(36)),
    ("pypi_token", "pypi-AgE" + noise(90)),
    ("rubygems_key", "rubygems_" + hexadecimal(48)),
    ("docker_token", "dckr_pat_" + noise(27)),
    ("sendgrid_key", "SG." + noise(22) + "." + noise(43)),
    ("mailchimp_key", hexadecimal(32) + "-us12"),
    ("twilio_key", "SK" + hexadecimal(32)),
    ("telegram_token", "1234567890" + ":AA" + noise(33)),
    ("shopify_token", "shpat_" + hexadecimal(32)),
    ("square_token", "sq0atp-" + noise(22)),
    ("digitalocean_token", "dop_v1_" + hexadecimal(64)),
    ("databricks_token", "dapi" + hexadecimal(32)),
    ("vault_token", "hvs." + noise(90)),
    ("atlassian_token", "ATATT3" + noise(180)),
    ("linear_key", "lin_api_" + noise(40)),
    ("notion_token", "ntn_" + noise(46)),
    ("postman_key", "PMAK-" + hexadecimal(24) + "-" + hexadecimal(34)),
    ("grafana_token", "glsa_" + noise(32) + "_" + hexadecimal(8)),
    ("supabase_key", "sbp_" + hexadecimal(40)),
    ("age_key", "AGE-SECRET-KEY-1" + noise(58).upper()),
    ("jwt", "eyJ" + noise(33) + ".eyJ" + noise(70) + "." + noise(43)),
    ("private_key", pem(PRIVATE, noise(64) + "\n" + noise(9) + "==")),
    ("private_key", pem(f"OPENSSH {PRIVATE}", noise(70))),
    ("private_key", pem(f"RSA {PRIVATE}", "Proc-Type: 4,ENCRYPTED\n\n" + noise(64))),
    ("private_key", pem(f"PGP {PRIVATE} BLOCK", "\n" + noise(64) + "\n=" + noise(4))),
]


@pytest.mark.parametrize(("detector", "key"), KEYS, ids=[detector for detector, _ in KEYS])
def test_a_key_is_redacted_whole_wherever_it_stands(detector, key):
    assert [(found.category, found.detector) for found in detect(key)] == [("credential", detector)]
    for frame in ("Use {} today.", "It is {}.", "x={}&y=1", "(`{}`)", "请用{}登录", "İ\u200b {}"):
        assert redact_credentials(frame.format(key)) == frame.format("[redacted]")
    assert redact_credentials(json.dumps(f"a\n{key}\nb")) == json.dumps("a\n[redacted]\nb")


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/shop", "s3cr3t"),
        ("redis://:{}@localhost", "letmein"),
        ("amqp://me@example.com:{}@broker/ is the URL", "p@ssw0rd#1"),
        ("mysql://root:{}@db", "ab/cd+ef"),
        ("My password is {}.", "hunter2"),
        ("My password is {} and I like tea", "Tr0ub4dor&3"),
        ("The password for the staging database is {}, thanks", "Xk29!mq"),
        ('The wifi password is "{}".', "correct horse battery"),
        ("I changed my password to {} today", "Summer2026!"),
        ("Log in with user bob and password {} please", "hunter22"),
        ("Mein Passwort ist {}", "geheim123"),
        ("我的密码是{}，谢谢", "abc12345"),
        ("password: {}", "swordfish"),
        ("password: {}", "MySuperSecret"),
        ("password={}", "supersecret"),
        ("**Password:** {}\nUser: bob", "swordfish"),
        ("Password:\n{}\n", "hunter2"),
        ("password={}", noise(400)),
        ("DB_PASSWORD={} ./run", "swordfish"),
        ("DB_PASSWORD={}", "(x9!kq2]"),
        ("DB_PASS='{}'", "two words"),
        ("Server=db;Pwd={};Encrypt=true", "a1;b2"),
        ("<password>{}</password>", "hunter2"),
        ('{{"password": "{}", "user": "bob"}}', "swordfish"),
        ('{{\\"password\\": \\"{}\\"}}', "swordfish"),
        ("aws_secret_access_key = {}", noise(20) + "/+" + noise(18)),
        ("AWS_SECRET_ACCESS_KEY={}", "/k" + noise(9) + "/" + noise(28)),
        ("My API key is {}.", hexadecimal(32)),
        ("AZURE_OPENAI_KEY={}", hexadecimal(32)),
        ("https://example.com/v1?api_key={}&page=2", hexadecimal(24)),
        ("clientSecret: '{}'", noise(24)),
        ("export SERVICE_TOKEN={}", hexadecimal(40)),
        ("AccountName=shop;AccountKey={};EndpointSuffix=core", noise(86) + "=="),
        ("https://shop.example.com/a?sv=1&sig={}", noise(43) + "%3D"),
        ("https://hooks.slack.com/services/{}", "T0123456/B0123456/" + noise(24)),
        ("Authorization: Bearer {}", "abcdefghijkl"),
        ("Authorization: Basic {}", noise(22) + "=="),
        ("Send Bearer {} with it", noise(32)),
        ("curl -u admin:{} localhost", "letmein"),
        ("user: bob, pass: {}", "hunter22"),
        ("My PIN is {}.", "4821"),
        ('"user":"al","pin":"{}"', "902817"),
        ("CVV {}", "123"),
        ("It was cut short: {} and so on", f"-----BEGIN {PRIVATE}-----\n{noise(64)}\n{noise(63)}"),
    ],
    ids=lambda part: part[:24],
)
def test_only_the_secret_is_taken_from_its_surroundings(frame, secret):
    redacted = redact_credentials(frame.format(secret))
    assert redacted == frame.format("[redacted]")
    assert redact_credentials(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password, and the password is too short anyway.",
        "The password is 12-character at least. Password: use a long one.",
        "Her secret is patience. The secret: practice. A token of thanks. The key is 42.",
        "My password is stored in 1Password, and I use the password manager1 likes.",
        "The secret is 10-minute naps. Send the password to user_42.",
        "He is the bearer of bad news, the standard-bearer extraordinaire.",
        "password = os.environ['DB_PASSWORD']",
        "connect(user=user, password=password, api_key=settings.api_key)",
        'password = input("Password: ") or getpass("Again: ")',
        "connect(password=auth[1], access_token=headers[names.TOKEN], hide_password=hide)",
        "def login(password: str, api_key: str = None): ...",
        'run("API_KEY=" + key + " PASSWORD="+account.Password, "x")',
        "password: ${DB_PASSWORD}\napi_key: <your key>\nsecret: {{ vault.secret }}",
        "API_KEY=your_api_key_here PASSWORD=******** PWD=/home/ann",
        "postgres://app:${PASSWORD}@db/shop and http://localhost:8080/users/@ann",
        "max_tokens=4096, token: 12, next_page_token=" + noise(40),
        "idempotency_key=" + hexadecimal(32) + " cache_key: " + hexadecimal(40),
        "The task-force-for-something-long uses sk-learn-style-estimators-everywhere.",
        "password:\n  min_length: 12\nBoarding pass: AB123456",
        "STRIPE_PUBLISHABLE_KEY=pk_live_" + noise(24),
        "msk_" + noise(20),
        pem("PUBLIC KEY", noise(64)),
        f"It starts with -----BEGIN {PRIVATE}----- and ends with -----END {PRIVATE}-----.",
        "The PIN code 560001 is in Bengaluru. Pin 13 drives the LED.",
    ],
    ids=lambda text: text[:32],
)
def test_talk_and_code_about_secrets_come_through_untouched(text):
    assert redact_credentials(text) == text


def test_an_invisible_character_does_not_hide_a_key():
    key = "ghp_" + noise(10) + "\u200b" + noise(26)
    assert redact_credentials(f"a\u200b {key} \u200bb") == "a\u200b [redacted] \u200bb"


def test_a_password_in_a_url_is_not_taken_for_an_address():
    url = "postgres://app:" + "s3cr3t" + "@db.example.com/shop"
    assert [found.detector for found in detect(url)] == ["url_password"]
    assert detect(redact_credentials(url)) == []
