//! One interface of the middle namespace, as a packet socket.
//!
//! Frames arrive through a mapped ring: it carries the kernel's arrival stamps, and unlike a
//! socket buffer its size is not capped for users without root. See packet(7).

use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use memmap2::{MmapOptions, MmapRaw};
use nix::errno::Errno;
use socket2::{Domain, Socket, Type};

use crate::clock::{Nanos, SECOND};

/// Each frame keeps its virtio header, which says that its checksum is still to be computed.
/// Without it the far end would discard the frame as corrupt.
pub const PREFIX_BYTES: usize = 10;

const SLOTS: usize = 8192;
const SLOT_OVERHEAD: usize = 128;
const BLOCK_BYTES: usize = 1 << 16;
const PACKET_VNET_HDR: libc::c_int = 15;

pub struct Port {
    socket: Socket,
    ring: MmapRaw,
    slot_bytes: usize,
    next_slot: usize,
}

impl Port {
    pub fn open(interface: &str, largest_frame: usize) -> Result<Self> {
        let socket =
            Socket::new(Domain::PACKET, Type::RAW, None).context("opening a packet socket")?;
        let slot_bytes = (largest_frame + SLOT_OVERHEAD).next_power_of_two();
        let ring = libc::tpacket_req {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: (SLOTS * slot_bytes / BLOCK_BYTES) as u32,
            tp_frame_size: slot_bytes as u32,
            tp_frame_nr: SLOTS as u32,
        };
        set_option(
            &socket,
            libc::PACKET_VERSION,
            libc::tpacket_versions::TPACKET_V2 as libc::c_int,
        )?;
        set_option(&socket, PACKET_VNET_HDR, 1)?;
        set_option(&socket, libc::PACKET_RX_RING, ring)?;
        let ring = MmapOptions::new().len(SLOTS * slot_bytes).map_raw(&socket)?;

        // Bound to one protocol, a packet socket does not see the frames that it sends.
        let address = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_IP as u16).to_be(),
            sll_ifindex: nix::net::if_::if_nametoindex(interface)? as i32,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        // SAFETY: the pointer and the length describe `address`.
        let bound = unsafe {
            libc::bind(
                socket.as_raw_fd(),
                (&raw const address).cast(),
                size_of_val(&address) as u32,
            )
        };
        Errno::result(bound).with_context(|| format!("binding to {interface}"))?;
        Ok(Self { socket, ring, slot_bytes, next_slot: 0 })
    }

    /// The next waiting frame, with its arrival on the real-time clock.
    pub fn receive(&mut self) -> Result<Option<(Nanos, Vec<u8>)>> {
        if !self.has_frame() {
            return Ok(None);
        }
        let (slot, status) = self.slot();
        // SAFETY: the status says that the kernel has filled the slot and left it to us.
        let (header, bytes) = unsafe {
            (
                slot.cast::<libc::tpacket2_hdr>().read(),
                std::slice::from_raw_parts(slot, self.slot_bytes),
            )
        };
        ensure!(
            header.tp_status & libc::TP_STATUS_LOSING == 0,
            "packets came faster than it could take them; lower --concurrency or the bandwidth"
        );
        let start = usize::from(header.tp_mac);
        let frame = bytes[start - PREFIX_BYTES..start + header.tp_snaplen as usize].to_vec();
        let is_single_segment = frame[1] == 0 && header.tp_len == header.tp_snaplen;
        ensure!(is_single_segment, "it was handed several segments as one packet");
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next_slot = (self.next_slot + 1) % SLOTS;
        Ok(Some((Nanos::from(header.tp_sec) * SECOND + Nanos::from(header.tp_nsec), frame)))
    }

    pub fn has_frame(&self) -> bool {
        self.slot().1.load(Ordering::Acquire) & libc::TP_STATUS_USER != 0
    }

    fn slot(&self) -> (*mut u8, &AtomicU32) {
        // SAFETY: slots lie within the ring and are aligned. Each starts with its status word,
        // which the kernel and we use to hand the slot over.
        unsafe {
            let slot = self.ring.as_mut_ptr().add(self.next_slot * self.slot_bytes);
            (slot, AtomicU32::from_ptr(slot.cast()))
        }
    }

    pub fn send(&self, frame: &[u8]) -> Result<()> {
        self.socket.send(frame).context("passing a packet on")?;
        Ok(())
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

fn set_option<T>(socket: &Socket, name: libc::c_int, value: T) -> Result<()> {
    // SAFETY: the pointer and the length describe `value`.
    let result = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_PACKET,
            name,
            (&raw const value).cast(),
            size_of::<T>() as u32,
        )
    };
    Errno::result(result).with_context(|| format!("setting packet socket option {name}"))?;
    Ok(())
}
