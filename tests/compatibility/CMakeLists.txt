schatten_pytest(release)
schatten_pytest(stored)
