"""Small experiments behind the Learn page. The atlas ships what they find."""
