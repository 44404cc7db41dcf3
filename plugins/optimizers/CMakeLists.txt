# The entrywise loops vectorise only at -O3, and their comparisons only if they need not trap.
add_compile_options(-O3 -fno-trapping-math)

builtin_plugin(adagrad)
builtin_plugin(adam)
builtin_plugin(l1r)
builtin_plugin(muon)
builtin_plugin(rms_spectral)
builtin_plugin(rmsprop)
builtin_plugin(sgd)
builtin_plugin(shampoo)
builtin_plugin(soap)
builtin_plugin(ssd)
builtin_plugin(ssd_adapt)
