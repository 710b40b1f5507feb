# urwald::engine is urwald::urwald with the training code compiled once, into a static library
# that is only built if something links it.
function(urwald_add_engine source)
  add_library(urwald_engine STATIC EXCLUDE_FROM_ALL "${source}")
  add_library(urwald::engine ALIAS urwald_engine)
  target_link_libraries(urwald_engine PUBLIC urwald::urwald)
  target_compile_definitions(urwald_engine PUBLIC URWALD_SEPARATE_ENGINE)
  set_target_properties(urwald_engine PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden)
endfunction()
