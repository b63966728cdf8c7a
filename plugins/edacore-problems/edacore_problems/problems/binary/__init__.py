"""Problems over bit strings: test functions, spin glasses, MAX-SAT, QUBO and knapsacks."""
