# Pure black, with the brightest text.
name: high-contrast
dark: true
background: '#000000'
surface: '#101010'
panel: '#353535'
foreground: '#ffffff'
muted: '#c8c8c8'
primary: '#5fdfff'
accent: '#ffb3ff'
success: '#5fff87'
warning: '#ffff5f'
error: '#ff9090'
