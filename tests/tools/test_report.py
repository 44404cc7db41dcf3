def test_builds(tmp_path):
    from report_folders import crowded
    assert "<svg" in crowded(tmp_path).build()
