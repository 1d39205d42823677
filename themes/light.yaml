# For light terminals and bright rooms.
name: light
dark: false
background: '#fbfaf7'
surface: '#f1efe9'
panel: '#dde3ee'
foreground: '#262b36'
muted: '#656d7c'
primary: '#2458b8'
accent: '#7a3fb0'
success: '#1c7038'
warning: '#8a5a00'
error: '#bb2433'
