schatten_pytest(release)
