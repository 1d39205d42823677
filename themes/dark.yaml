# The default.
name: dark
dark: true
background: '#14171f'
surface: '#1b1f2a'
panel: '#2b3245'
foreground: '#d8dee9'
muted: '#8690a6'
primary: '#7aa2f7'
accent: '#c4a7f0'
success: '#8fd18a'
warning: '#e8c072'
error: '#f7808e'
