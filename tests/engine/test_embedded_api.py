import httpx

from rowen.engine.embedded import embedded_api


def test_the_api_answers_only_to_its_password():
    api = embedded_api().api
    user, password = api.auth_string.get_secret_value().split(":")
    answers = [
        httpx.get(f"{api.url}/admin/version", auth=auth, trust_env=False).status_code
        for auth in (None, (user, "wrong"), (user, password))
    ]
    assert answers == [401, 401, 200]
