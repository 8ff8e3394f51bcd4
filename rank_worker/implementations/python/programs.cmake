ksweep_embed(ksweep_executor ${CMAKE_CURRENT_LIST_DIR}/call_reference.py)
