add_library(schatten_layers INTERFACE)
add_library(Schatten::layers ALIAS schatten_layers)
