from tests.report.conftest import real as real
