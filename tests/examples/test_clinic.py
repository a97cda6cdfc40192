import runpy


def test_the_generator_makes_the_committed_exports(pytestconfig):
    examples = pytestconfig.rootpath / "examples"
    files, _ = runpy.run_path(examples / "make_clinic.py")["draw_clinic"]()
    for name, text in files.items():
        assert text.encode().splitlines() == (examples / "clinic" / name).read_bytes().splitlines()
