from tests.reference import PAGES

for path, page in PAGES.items():
    path.write_text(page())
