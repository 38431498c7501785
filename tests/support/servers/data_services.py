"""Stand-ins for doi.org, Zenodo, figshare and OpenML, as folders of one `ScriptedServer`."""

import hashlib
import json
import re
from urllib.parse import parse_qs, quote, urlsplit

from tests.support.servers.scripted import Act, redirect

SETTINGS = {
    "DATAPREP_DOI_URL": "doi.org",
    "DATAPREP_ZENODO_URL": "zenodo.org",
    "DATAPREP_FIGSHARE_URL": "api.figshare.com",
    "DATAPREP_OPENML_URL": "www.openml.org",
}


class MockServices:
    def __init__(self, server):
        self.server, self._articles = server, {}
        self.environment = {name: f"{server.url}/{host}" for name, host in SETTINGS.items()}
        server.put("api.figshare.com/v2/articles", b"", usually=self._search)

    def on_loopback(self, url):
        """For the services' own clients, whose addresses cannot be set."""
        return re.sub("^https://", f"{self.server.url}/", url)

    def put_json(self, path, value):
        return self.server.put(path, json.dumps(value).encode())

    def close_apis(self):
        for path in [path for path in self.server.files if re.search("/api[/.]|/doi.org", path)]:
            del self.server.files[path]

    def doi(self, doi, landing_page):
        self.server.put(f"doi.org/{doi}", b"", usually=redirect(landing_page))
        self.server.put(landing_page.removeprefix("https://"), b"<html>")

    def zenodo(self, number, files, older_shape=False, **metadata):
        entries = []
        for name, data in files.items():
            self.server.put(f"zenodo.org/records/{number}/files/{quote(name)}", data)
            link = self.server.put(
                f"zenodo.org/api/records/{number}/files/{quote(name)}/content", data
            )
            older = {"key": name, "checksum": f"md5:{_md5(data)}", "size": len(data)}
            newer = {"filename": name, "checksum": _md5(data), "filesize": len(data)}
            entries.append((older if older_shape else newer) | {"links": {"self": link}})
        doi = f"10.5281/zenodo.{number}"
        record = {"id": number, "doi": doi, "files": entries, "metadata": metadata}
        self.put_json(f"zenodo.org/api/records/{number}", record)
        self.doi(doi, f"https://zenodo.org/records/{number}")
        return f"doi:{doi}"

    def figshare(self, number, files, version=1, prefix="10.6084/m9.figshare", **metadata):
        """The version that was added last is the latest."""
        entries = []
        for at, (name, data) in enumerate(files.items()):
            url = self.server.put(f"ndownloader.figshare.com/files/{number}{version}{at}", data)
            entries.append(
                {"name": name, "download_url": url, "computed_md5": _md5(data), "size": len(data)}
                | {"id": at}
            )
        doi = f"{prefix}.{number}.v{version}"
        for path, own in (("", f"{prefix}.{number}"), (f"/versions/{version}", doi)):
            article = {"id": number, "doi": doi, "files": entries, **metadata}
            self.put_json(f"api.figshare.com/v2/articles/{number}{path}", article)
            self.doi(own, f"https://figshare.com/articles/dataset/title/{number}")
            self._articles[own] = number
        return f"doi:{doi}"

    def openml(self, number, arff, features, **description):
        """`features` has the marks of each column, such as `is_target`."""
        path = f"www.openml.org/data/v1/download/{number}/data.arff"
        self.server.put(path, arff)
        found = {"name": "data", "url": f"https://{path}", "md5_checksum": _md5(arff)}
        found |= {"status": "active", "format": "ARFF", **description}
        api = "www.openml.org/api/v1/json/data"
        self.put_json(f"{api}/{number}", {"data_set_description": found})
        columns = [{"name": name} | dict.fromkeys(own, "true") for name, own in features.items()]
        self.put_json(f"{api}/features/{number}", {"data_features": {"feature": columns}})
        return f"openml:{number}"

    def _search(self, request):
        (doi,) = parse_qs(urlsplit(request.path).query)["doi"]
        hits = [{"id": self._articles[doi]}] if doi in self._articles else []
        return Act(body=json.dumps(hits).encode())


def _md5(data):
    return hashlib.md5(data).hexdigest()
