# The deterministic simulation. It is optimised, since the number of schedules that it gets through is its worth.
file(GLOB simulation_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/simulation/*.cc)
add_executable(calve_simulation EXCLUDE_FROM_ALL ${simulation_sources})
target_include_directories(calve_simulation PRIVATE tests)
target_link_libraries(calve_simulation PRIVATE calve_stream)
calve_unity_by_folder(calve_simulation)

# The product's calls of these go to tests/simulation/waits.cc and storage.cc. Those of shared libraries do not.
foreach(symbol IN ITEMS
    fsync unlink getrandom
    pthread_mutex_lock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_cond_timedwait
    _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE
    _ZNSt18condition_variable10notify_allEv
    _ZNSt18condition_variable10notify_oneEv
    _ZNSt6chrono3_V212system_clock3nowEv
    _ZNSt6chrono3_V212steady_clock3nowEv)
  target_link_options(calve_simulation PRIVATE LINKER:--wrap=${symbol})
endforeach()

add_dependencies(unit_tests calve_simulation)
add_test(NAME simulation_random COMMAND calve_simulation random 1 500)
add_test(NAME simulation_sweep COMMAND calve_simulation sweep 1 3 10)

# Seeds that have found a fault. They lead there only while the scenario stays as it is.
foreach(seed IN ITEMS 22385 28038 85315 108618)
  add_test(NAME simulation_seed_${seed} COMMAND calve_simulation random ${seed} 1)
endforeach()
